"""What the benchmarks share: servers, clients, test images, timers and reports."""
