// Keeps `exit` from destroying the static objects of libsennit.so, most of which are LLVM's. A
// thread that is still compiling would use them afterwards.

/// The linker's `--wrap` sends the library's own registrations of destructors here.
extern "C" int skip_static_destructor(void (*)(void*), void*, void*) asm("__wrap___cxa_atexit");

int skip_static_destructor(void (* /*destructor*/)(void*), void* /*object*/, void* /*library*/) {
  return 0;
}
