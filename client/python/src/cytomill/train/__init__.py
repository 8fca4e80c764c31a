"""cytomill-train, which trains the networks that the step `infer` runs. Only it needs PyTorch."""
