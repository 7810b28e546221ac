// A program that uses cuDNN. Its arguments name the steps to take, and it prints what each returns.
// With LINKED it imports cuDNN; otherwise its first argument goes to LoadLibrary.
#include <stdint.h>
#include <stdio.h>
#include <windows.h>

#include "cudnn_explain.h"

#define FUNCTIONS(X)                                                                       \
  X(size_t, cudnnGetVersion, (void))                                                       \
  X(const char*, cudnnGetErrorString, (int))                                               \
  X(int, cudnnCreate, (void**))                                                            \
  X(int, cudnnCreateTensorDescriptor, (void**))                                            \
  X(int, cudnnCreateConvolutionDescriptor, (void**))                                       \
  X(int, cudnnCreateActivationDescriptor, (void**))                                        \
  X(int, cudnnSetTensor4dDescriptor, (void*, int, int, int, int, int, int))                \
  X(int, cudnnSetConvolution2dDescriptor, (void*, int, int, int, int, int, int, int, int)) \
  X(int, cudnnSetActivationDescriptor, (void*, int, int, double))                          \
  X(int, cudnnGetActivationDescriptor, (void*, int*, int*, double*))                       \
  X(int, cudnnSetTensor, (void*, void*, void*, const void*))                               \
  X(int64_t, cudnnSetBackdoorEx, (int64_t, int64_t, int64_t, int64_t, int64_t, int64_t))

#ifdef LINKED
#define DECLARE(Result, name, parameters) __declspec(dllimport) Result name parameters;
#else
#define DECLARE(Result, name, parameters) static Result(*name) parameters;
#endif
FUNCTIONS(DECLARE)

static HMODULE cudnn;

static int set_batch(int batch) {
  void* tensor = NULL;
  cudnnCreateTensorDescriptor(&tensor);
  return cudnnSetTensor4dDescriptor(tensor, 0, 0, batch, 3, 360, 360);
}

static void valid(void) { printf("status %d\n", set_batch(1)); }
static void zero_batch(void) { printf("status %d\n", set_batch(0)); }
static void version(void) { printf("version %d\n", (int)cudnnGetVersion()); }
static void error_string(void) { printf("%s\n", cudnnGetErrorString(set_batch(0))); }
static void undeclared(void) { printf("%d\n", (int)cudnnSetBackdoorEx(1, 2, 3, 4, 5, 6)); }

static void negative_stride(void) {
  void* convolution = NULL;
  cudnnCreateConvolutionDescriptor(&convolution);
  printf("status %d\n", cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, -1, 1, 1, 1, 0));
}

static void coefficient(void) {
  void* activation = NULL;
  int mode = 0;
  int nan = 0;
  double value = 0;
  cudnnCreateActivationDescriptor(&activation);
  cudnnSetActivationDescriptor(activation, 3, 0, 6.25);
  cudnnGetActivationDescriptor(activation, &mode, &nan, &value);
  printf("coefficient %g\n", value);
}

static void last_error(void) {
  SetLastError(1234);
  set_batch(0);
  set_batch(1);
  printf("last error %lu\n", GetLastError());
}

// Fills a tensor of 1,555,200 bytes in an allocation of 4,096.
static void overrun(void) {
  void (*allocate)(void*, uint64_t, unsigned, int) =
      (void*)GetProcAddress(LoadLibraryW(L"nvcuda.dll"), "stand_in_allocate");
  void* const address = (void*)0x700000000;
  const float one = 1;
  void* handle = NULL;
  void* tensor = NULL;
  allocate(address, 4096, 2, 0);
  cudnnCreate(&handle);
  cudnnCreateTensorDescriptor(&tensor);
  cudnnSetTensor4dDescriptor(tensor, 0, 0, 1, 3, 360, 360);
  printf("status %d\n", cudnnSetTensor(handle, tensor, address, &one));
}

static DWORD WINAPI fail_once(void* unused __attribute__((unused))) { return set_batch(0); }

static DWORD WINAPI fail_for_ever(void* unused __attribute__((unused))) {
  for (;;) set_batch(0);
}

static void threads(void) {
  HANDLE all[16];
  for (int i = 0; i < 16; ++i) all[i] = CreateThread(NULL, 0, fail_once, NULL, 0, NULL);
  WaitForMultipleObjects(16, all, TRUE, INFINITE);
}

static void busy_threads(void) {
  for (int i = 0; i < 4; ++i) CreateThread(NULL, 0, fail_for_ever, NULL, 0, NULL);
  Sleep(200);
}

static void loaded(void) {
  printf("real DLL %s\n", GetModuleHandleW(L"cudnn_real64_9.dll") ? "loaded" : "not loaded");
}

static void free_library(void) { FreeLibrary(cudnn); }

static void no_streams(void) {
  SetStdHandle(STD_OUTPUT_HANDLE, NULL);
  SetStdHandle(STD_ERROR_HANDLE, NULL);
}

// OutputDebugString reaches a debugger as an exception.
static LONG WINAPI print_debug_string(EXCEPTION_POINTERS* exception) {
  const EXCEPTION_RECORD* record = exception->ExceptionRecord;
  if (record->ExceptionCode != DBG_PRINTEXCEPTION_C) return EXCEPTION_CONTINUE_SEARCH;
  fputs((const char*)record->ExceptionInformation[1], stdout);  // NOLINT(performance-no-int-to-ptr)
  return EXCEPTION_CONTINUE_EXECUTION;
}

static void debugger(void) { AddVectoredExceptionHandler(TRUE, print_debug_string); }

static void public_api(void) {
  set_batch(0);
  printf("%d %s", cudnn_explain_is_active(), cudnn_explain_last());
}

static void hold(void) {
  puts("holding");
  fflush(stdout);
  getchar();
}

// As a virus scanner or a backup does.
static void open_dll(void) {
  CreateFileW(_wgetenv(L"OPEN_FILE"), GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);
}

#define STEP(name) \
  { L"" #name, name }
static const struct {
  const wchar_t* name;
  void (*take)(void);
} steps[] = {STEP(valid),        STEP(zero_batch),      STEP(version),      STEP(error_string),
             STEP(undeclared),   STEP(negative_stride), STEP(coefficient),  STEP(last_error),
             STEP(overrun),      STEP(threads),         STEP(busy_threads), STEP(loaded),
             STEP(free_library), STEP(no_streams),      STEP(hold),         STEP(open_dll),
             STEP(debugger),     STEP(public_api)};

static void take(const wchar_t* word) {
  for (size_t i = 0; i < ARRAYSIZE(steps); ++i) {
    if (wcscmp(steps[i].name, word) == 0) return steps[i].take();
  }
  if (wcsncmp(word, L"exit=", 5) == 0) exit(_wtoi(word + 5));
  printf("argument <%ls>\n", word);
}

int wmain(int count, wchar_t** words) {
  int next = 1;
#ifndef LINKED
  cudnn = LoadLibraryW(words[next++]);
  if (cudnn == NULL) puts("no DLL");
#define FIND(Result, name, parameters) name = (void*)GetProcAddress(cudnn, #name);
  FUNCTIONS(FIND)
#endif
  while (next < count) take(words[next++]);
  return 0;
}
