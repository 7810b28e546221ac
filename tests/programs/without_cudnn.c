/* Looks for cuDNN in the ways that programs do, and must not find any. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

extern size_t cudnnGetVersion(void) __attribute__((weak));

int main(void) {
  const int found = cudnnGetVersion != NULL || dlsym(RTLD_DEFAULT, "cudnnCreate") != NULL ||
                    dlsym(dlopen(NULL, RTLD_NOW), "cudnnCreate") != NULL;
  puts(found ? "cuDNN" : "no cuDNN");
  return 0;
}
