/* Lets a program talk to cudnn-explain. There is nothing to link (but -ldl before glibc 2.34): each function
 * looks for the shim in the process, and does nothing where it is not loaded. */
#ifndef CUDNN_EXPLAIN_H
#define CUDNN_EXPLAIN_H

/* NOLINTBEGIN(modernize-*): this is C. */
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Valid until the callback returns. Later releases may add members at the end. */
typedef struct cudnn_explain_finding {
  size_t size;          /* of this structure */
  const char* severity; /* "error", "warning" or "info" */
  const char* rule;
  const char* text; /* the whole report, without colour */
  const char* json; /* the same as one line of JSON */
  int is_shown;     /* 0 for a repeat that the log no longer shows */
} cudnn_explain_finding;

/* Runs on the thread that made the call. It must not call cuDNN, throw or longjmp. */
typedef void (*cudnn_explain_callback)(const cudnn_explain_finding* finding, void* user_data);

#ifdef __cplusplus
}
#endif

#ifndef CUDNN_EXPLAIN_TYPES_ONLY

#include <string.h>
#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

/* Not for use: stores the shim's function of that name in *function, and returns whether there is one. */
static inline int cudnn_explain_find_(const char* name, void* function) {
#ifdef _WIN32
  static const char* const proxies[] = {"cudnn64_9.dll", "cudnn64_8.dll", "cudnn64_7.dll"};
  FARPROC found = NULL;
  for (int i = 0; i < 3 && found == NULL; ++i) {
    HMODULE proxy = GetModuleHandleA(proxies[i]);
    if (proxy != NULL) found = GetProcAddress(proxy, name);
  }
#else
  void* found = dlsym(NULL /* RTLD_DEFAULT */, name);
  if (found == NULL) dlerror();
#endif
  memcpy(function, &found, sizeof found);
  return found != NULL;
}

/* 1 if the shim is loaded and its level is not `off`. */
static inline int cudnn_explain_is_active(void) {
  int (*function)(void);
  return cudnn_explain_find_("cudnn_explain_is_active", (void*)&function) ? function() : 0;
}

/* The text of this thread's last error or warning, or NULL. It is valid until the thread's next cuDNN call.
 */
static inline const char* cudnn_explain_last(void) {
  const char* (*function)(void);
  return cudnn_explain_find_("cudnn_explain_last", (void*)&function) ? function() : NULL;
}

/* Has each finding that the level and the ignore list let through passed to `callback`, repeats too. There is
 * one callback in a process; NULL removes it. */
static inline void cudnn_explain_set_callback(cudnn_explain_callback callback, void* user_data) {
  void (*function)(cudnn_explain_callback, void*);
  if (cudnn_explain_find_("cudnn_explain_set_callback", (void*)&function)) function(callback, user_data);
}

/* Shows `name` with a handle or descriptor in reports, until it is destroyed. The name is copied. */
static inline void cudnn_explain_set_name(const void* descriptor, const char* name) {
  void (*function)(const void*, const char*);
  if (cudnn_explain_find_("cudnn_explain_set_name", (void*)&function)) function(descriptor, name);
}

/* Reports now the errors that wait for the exit because a later call might have made them moot: a graph or an
 * algorithm that was refused. For a program that has given up on the work, but goes on running. */
static inline void cudnn_explain_flush(void) {
  void (*function)(void);
  if (cudnn_explain_find_("cudnn_explain_flush", (void*)&function)) function();
}

/* Between these two, calls that fail on this thread are reported at level `info` only, and are no errors to
 * ON_ERROR or the launcher. cudnn_explain_last still explains them. Scopes nest. */
static inline void cudnn_explain_begin_expected_failures(void) {
  void (*function)(void);
  if (cudnn_explain_find_("cudnn_explain_begin_expected_failures", (void*)&function)) function();
}

static inline void cudnn_explain_end_expected_failures(void) {
  void (*function)(void);
  if (cudnn_explain_find_("cudnn_explain_end_expected_failures", (void*)&function)) function();
}

#endif /* CUDNN_EXPLAIN_TYPES_ONLY */
/* NOLINTEND(modernize-*) */
#endif /* CUDNN_EXPLAIN_H */
