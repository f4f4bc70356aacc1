# A Vulkan driver and the validation layer. They load an LLVM that is not the toolchain's.
channels:
  - conda-forge
dependencies:
  - mesa-lavapipe=26.2
  - vulkan-validation-layers=1.4.341
