#include <cstdio>
#include <fstream>
#include <string_view>

#include "codec/jpeg/jpeg.h"
#include "sample/smear.h"

int main(int argc, char** argv) {
  if (argc != 2 || std::string_view(argv[1]).starts_with("-")) {
    std::fputs("Draws a synthetic sputum smear.\nUsage: cytomill-sample FILE.jpg\n", stderr);
    return 2;
  }
  std::ofstream file(argv[1], std::ios::binary);
  file << cytomill::encode_jpeg(cytomill::draw_smear(1632, 1224), {.subsampling = {2, 2}});
  file.close();
  if (file) return 0;
  std::perror(argv[1]);
  return 1;
}
