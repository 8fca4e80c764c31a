# What the image is built from. Only the libraries that the programs load end up in it.
name: cytomill
channels:
  - conda-forge
dependencies:
  - ccache=4.14
  - cmake=4.4.4
  - gxx_linux-64=14.4.0
  - ninja=1.13.2
  - pkg-config=0.29.2
  # The oldest glibc that the programs run on.
  - sysroot_linux-64=2.34

  - cuda-version=13.0
  - cuda-cudart-static=13.0.96
  - cuda-nvcc=13.0.88
  - cuda-nvtx-dev=13.0.85

  - cli11=2.7.2
  - fmt=12.1.0
  - libdeflate=1.25
  - libgrpc=1.83.1
  - libhwy=1.4.0
  - libjpeg-turbo=3.2.0
  - libonnx=1.22.0
  - libpng=1.6.59
  - libprotobuf=7.35.1
  - libtiff=4.7.2
  - nlohmann_json=3.12.0
  - openjpeg=2.5.4
  - openslide=4.0.0
  - openssl=3.6.5
  - prometheus-cpp=1.3.0
  - pugixml=1.15
  - spdlog=1.17.0
  - tbb-devel=2023.1.0
  - zlib=1.3.2

  - gmock=1.17.0
