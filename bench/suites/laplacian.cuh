// The 8-neighbour Laplacian of a u8 image, with each thread taking kAcross by kDown pixels.
//
// `in` points at the first pixel of an image that has its border around it already. Both images
// have aligned rows, and room for a last thread that overhangs.

template <int kAcross>
struct alignas(kAcross) Run {
  unsigned char pixels[kAcross];
};

template <int kAcross, int kDown>
__global__ void laplacian(const unsigned char* __restrict__ in, unsigned char* __restrict__ out,
                          int width, int height, int pitch) {
  const int left = (blockIdx.x * blockDim.x + threadIdx.x) * kAcross;
  const int top = (blockIdx.y * blockDim.y + threadIdx.y) * kDown;
  if (left >= width || top >= height) return;

  int window[kDown + 2][kAcross + 2];
#pragma unroll
  for (int y = 0; y < kDown + 2; ++y) {
    const unsigned char* row = in + (top + y - 1) * pitch + left;
    const Run<kAcross> run = *reinterpret_cast<const Run<kAcross>*>(row);
    window[y][0] = row[-1];
    window[y][kAcross + 1] = row[kAcross];
#pragma unroll
    for (int x = 0; x < kAcross; ++x) window[y][x + 1] = run.pixels[x];
  }

#pragma unroll
  for (int y = 0; y < kDown; ++y) {
    const auto column = [&](int x) { return window[y][x] + window[y + 1][x] + window[y + 2][x]; };
    Run<kAcross> run;
#pragma unroll
    for (int x = 0; x < kAcross; ++x) {
      const int sum = 9 * window[y + 1][x + 1] - column(x) - column(x + 1) - column(x + 2);
      run.pixels[x] = min(max(sum, 0), 255);
    }
    *reinterpret_cast<Run<kAcross>*>(out + (top + y) * pitch + left) = run;
  }
}
