# Everything that builds, tests and lints Sennit. `./dev` installs it into the user's cache folder.
channels:
  - conda-forge
dependencies:
  # Toolchain. clang-22 holds the built-in headers that clang-tidy needs.
  - gxx=15.3
  - sysroot_linux-64=2.28 # The oldest glibc that the packages run on.
  - clang-tools=22.1
  - clang-22=22.1
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - mold=2.40
  # Libraries.
  - llvmdev=22.1
  - spirv-tools=2026.2
  - spirv-headers=1.4.350
  - glslang=16
  - libvulkan-headers=1.4.341
  - libvulkan-loader=1.4
  - glfw=3
  - flatbuffers=25.12
  - xxhash=0.8
  - cli11=2.7
  - nlohmann_json=3.12
  - libpng=1.6
  - libjpeg-turbo=3.2
  - zlib=1.3
  - zstd=1.5
  # The execution provider's headers, and the library that its example links.
  - onnxruntime-cpp=1.24.2=*cpu
  # The Python package.
  - nanobind=2.12
  - scikit-build-core=1.1
  - patchelf=0.19
  - auditwheel=6.6
  # Tests and Python's linters.
  - gtest=1.18
  - python=3.12
  - numpy=2.5
  - pytest=9.1
  - ruff=0.16
  - mypy=1.20
  - pip
  - pip:
      - onnx==1.24.0
      - onnxruntime==1.32.0
      - pillow==13.0.0
