/* Another preloaded library, which relies on RTLD_NEXT. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int puts(const char* s) {
  int (*next)(const char*) = (int (*)(const char*))dlsym(RTLD_NEXT, "puts");
  fputs(next == puts ? "found itself: " : "passed on: ", stdout);
  return next == puts ? 0 : next(s);
}
