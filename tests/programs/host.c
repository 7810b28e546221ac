/* Links no cuDNN. Arguments: `plugin PATH`, `deepbind PATH`, `dlsym PLUGIN LIBRARY`, or `close` for the last
 * one opened. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void* open_or_exit(const char* path, int flags) {
  void* handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | flags);
  if (handle == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    exit(2);
  }
  return handle;
}

int main(int argc, char** argv) {
  void* last = NULL;
  for (int i = 1; i < argc; ++i) {
    const char* way = argv[i];
    if (strcmp(way, "close") == 0) {
      printf("closed %d\n", dlclose(last));
      continue;
    }
    last = open_or_exit(argv[++i], strcmp(way, "deepbind") == 0 ? RTLD_DEEPBIND : 0);
    int (*client)(void*) = (int (*)(void*))dlsym(last, "client");
    if (strcmp(way, "dlsym") == 0) last = open_or_exit(argv[++i], 0);
    client(last);
  }
  return 0;
}
