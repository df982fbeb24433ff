// A program's handler for SIGBUS, which comes before any that the program sets. See `truncation.h`.
//
// The program defines the C library's functions for signals, so its libraries call these too. They
// get and set the action that follows the handler, and never block SIGBUS, since a fault would then
// end the process. A shared library has none of this: its code may be unloaded at any time.

#pragma once

#include "directory.h"

#ifdef FOR_PROGRAM

typedef int action_setter(int, const struct sigaction *, struct sigaction *);
typedef int mask_setter(int, const sigset_t *, sigset_t *);
typedef sighandler_t handler_setter(int, sighandler_t);

// A sanitizer's definitions are weak too, and come later in the link.
action_setter __interceptor_sigaction __attribute__((weak));
mask_setter __interceptor_pthread_sigmask __attribute__((weak));
handler_setter __interceptor_signal __attribute__((weak));

// The C library's other names, for a static program. The second brings the first into the link.
action_setter __sigaction __attribute__((weak));
handler_setter bsd_signal;

// The mask has no such name. As the C library does, this leaves out the signals that it reserves.
static int set_mask_in_kernel(int how, const sigset_t *mask, sigset_t *old) {
  enum { FIRST_RESERVED = 32, BITS = 8 * sizeof(long) };
  unsigned long words[_NSIG / BITS];
  int error = errno;
  if (mask)
    memcpy(words, mask, sizeof words);
  for (int bit = FIRST_RESERVED - 1; mask && bit < SIGRTMIN - 1; bit++)
    words[bit / BITS] &= ~(1UL << bit % BITS);
  int result = syscall(SYS_rt_sigprocmask, how, mask ? words : NULL, old, sizeof words) ? errno : 0;
  errno = error;
  return result;
}

// What the program would have called without this file.
static struct {
  action_setter *set_action;
  mask_setter *set_mask;
  handler_setter *set_handler;
} next;

#pragma weak dlsym

static void *next_definition(const char *name, void *sanitizers, void *otherwise) {
  bool is_dynamic = dlsym && getauxval(AT_BASE) != 0;
  void *found = sanitizers || !is_dynamic ? sanitizers : dlsym(RTLD_NEXT, name);
  return found ? found : otherwise;
}

#define NEXT(name, otherwise)                                                                      \
  next_definition(#name, (void *)__interceptor_##name, (void *)(otherwise))

// This has run before `main`, and so does not call `dlsym` from a signal handler.
static void find_next(void) {
  if (LOAD(&next.set_handler))
    return;
  int error = errno;
  next.set_action = (action_setter *)NEXT(sigaction, __sigaction);
  next.set_mask = (mask_setter *)NEXT(pthread_sigmask, set_mask_in_kernel);
  STORE(&next.set_handler, (handler_setter *)NEXT(signal, bsd_signal));
  errno = error;
}

// The action for SIGBUS that the program has set.
static struct sigaction programs_action;
// The process that has that action, or 0 if there is no handler. A child of `vfork` is another.
static pid_t guarded;

static void on_bus_error(int number, siginfo_t *facts, void *context);

static bool is_function(const struct sigaction *action) {
  return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static int put_handler_before(const struct sigaction *action) {
  struct sigaction ours = {.sa_flags = SA_ONSTACK | SA_RESTART};
  if (is_function(action))
    ours = *action;
  ours.sa_sigaction = on_bus_error;
  ours.sa_flags = (int)((ours.sa_flags | SA_SIGINFO) & ~SA_RESETHAND);
  programs_action = *action;
  return next.set_action(SIGBUS, &ours, NULL);
}

static void on_bus_error(int number, siginfo_t *facts, void *context) {
  int error = errno;
  bool is_fault = facts && facts->si_code > 0, is_rescued = false;
  for (uintptr_t index = 0; is_fault && index < LOAD(&shared->length); index++) {
    bool (*rescue)(uintptr_t) = LOAD(&shared->listed[index].rescue);
    is_rescued |= rescue && rescue((uintptr_t)facts->si_addr);
  }
  errno = error;
  struct sigaction action = programs_action;
  if (is_rescued || (action.sa_handler == SIG_IGN && !is_fault))
    return;
  if (!is_function(&action)) {
    next.set_action(SIGBUS, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(number);
    return;
  }
  if (action.sa_flags & SA_RESETHAND)
    programs_action.sa_handler = SIG_DFL;
  if (action.sa_flags & SA_SIGINFO)
    action.sa_sigaction(number, facts, context);
  else
    action.sa_handler(number);
}

static int set_bus_action(const struct sigaction *action, struct sigaction *old) {
  struct sigaction now;
  if (next.set_action(SIGBUS, NULL, &now) != 0 || now.sa_sigaction != on_bus_error ||
      (action && action->sa_sigaction == on_bus_error))
    return next.set_action(SIGBUS, action, old);
  now = programs_action;
  int result = 0;
  if (action)
    result =
        guarded == getpid() ? put_handler_before(action) : next.set_action(SIGBUS, action, NULL);
  if (old)
    *old = now;
  return result;
}

static int set_action(int number, const struct sigaction *action, struct sigaction *old) {
  find_next();
  if (guarded && number == SIGBUS)
    return set_bus_action(action, old);
  if (!guarded || !action)
    return next.set_action(number, action, old);
  struct sigaction changed = *action;
  sigdelset(&changed.sa_mask, SIGBUS);
  return next.set_action(number, &changed, old);
}

static sighandler_t set_handler(int number, sighandler_t handler, unsigned flags) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags}, old;
  if (handler == SIG_ERR) {
    errno = EINVAL;
    return SIG_ERR;
  }
  return set_action(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

static int set_mask(int how, const sigset_t *mask, sigset_t *old) {
  find_next();
  if (!guarded || !mask || how == SIG_UNBLOCK)
    return next.set_mask(how, mask, old);
  sigset_t changed = *mask;
  sigdelset(&changed, SIGBUS);
  return next.set_mask(how, &changed, old);
}

// A program's own definition wins. `--wrap` would also catch a variable that is named `signal`.
#define REPLACES(name) __asm__(#name) __attribute__((weak, visibility("default")))
action_setter pgokit_sigaction REPLACES(sigaction);
mask_setter pgokit_pthread_sigmask REPLACES(pthread_sigmask);
mask_setter pgokit_sigprocmask REPLACES(sigprocmask);
handler_setter pgokit_signal REPLACES(signal);
// In strict ISO C, glibc's headers turn `signal` into this.
handler_setter pgokit_sysv_signal REPLACES(__sysv_signal);

int pgokit_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  return set_action(number, action, old);
}

int pgokit_pthread_sigmask(int how, const sigset_t *mask, sigset_t *old) {
  return set_mask(how, mask, old);
}

int pgokit_sigprocmask(int how, const sigset_t *mask, sigset_t *old) {
  int reason = set_mask(how, mask, old);
  errno = reason ? reason : errno;
  return reason ? -1 : 0;
}

sighandler_t pgokit_signal(int number, sighandler_t handler) {
  find_next();
  return guarded && number == SIGBUS ? set_handler(number, handler, SA_RESTART)
                                     : next.set_handler(number, handler);
}

sighandler_t pgokit_sysv_signal(int number, sighandler_t handler) {
  return set_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}

static void note_process(void) { guarded = getpid(); }

static void handle_bus_errors(bool is_needed) {
  struct sigaction action;
  sigset_t only;
  find_next();
  if (!is_needed || guarded || next.set_action(SIGBUS, NULL, &action) != 0)
    return;
  note_process();
  pthread_atfork(NULL, NULL, note_process);
  put_handler_before(&action);
  sigemptyset(&only);
  sigaddset(&only, SIGBUS);
  next.set_mask(SIG_UNBLOCK, &only, NULL);
}

#else

static void handle_bus_errors(bool is_needed) { (void)is_needed; }

#endif
