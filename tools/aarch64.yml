# What builds the runtime for AArch64 on a PC, and runs it there.
channels:
  - conda-forge
dependencies:
  - gxx_impl_linux-aarch64=15.2
  - sysroot_linux-aarch64=2.28 # The oldest glibc that the packages run on.
  - qemu-execve-aarch64=10.2
