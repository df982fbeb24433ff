// A program's handler for SIGBUS, which comes before any that the program sets. See `truncation.h`.
//
// The program defines the C library's functions for signals, so its libraries call these too. They
// get and set the action that follows the handler. A shared library has none of this: its code may
// be unloaded at any time.
//
// A fault ends a process that blocks or ignores SIGBUS. A program that asks for that gets it, and
// counts in the companion from then on. But most only block SIGBUS along with every other signal.
// For them it stays unblocked, and the handler holds back one that is sent.

#pragma once

#include "directory.h"

#ifdef FOR_PROGRAM

typedef int action_setter(int, const struct sigaction *, struct sigaction *);
typedef int mask_setter(int, const sigset_t *, sigset_t *);
typedef sighandler_t handler_setter(int, sighandler_t);

// A sanitizer's definitions are weak too, and come later in the link.
action_setter __interceptor_sigaction __attribute__((weak));
mask_setter __interceptor_pthread_sigmask __attribute__((weak));
mask_setter __interceptor_sigprocmask __attribute__((weak));
handler_setter __interceptor_signal __attribute__((weak));

void __msan_unpoison(const volatile void *memory, size_t size) __attribute__((weak));

// MemorySanitizer does not see what this code writes.
static void mark_written(const void *memory, size_t size) {
  if (__msan_unpoison)
    __msan_unpoison(memory, size);
}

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

// The same, with the cause of a failure in `errno`.
static int set_process_mask_in_kernel(int how, const sigset_t *mask, sigset_t *old) {
  int reason = set_mask_in_kernel(how, mask, old);
  errno = reason ? reason : errno;
  return reason ? -1 : 0;
}

// What the program would have called without this file.
static struct {
  action_setter *set_action;
  mask_setter *set_mask, *set_process_mask;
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
  next.set_process_mask = (mask_setter *)NEXT(sigprocmask, set_process_mask_in_kernel);
  STORE(&next.set_handler, (handler_setter *)NEXT(signal, bsd_signal));
  errno = error;
}

// The action for SIGBUS that the program has set.
static struct sigaction programs_action;
// The process that has that action, or 0 if there is no handler. A child of `vfork` is another.
static pid_t guarded;

// How the program's masks have treated SIGBUS. While it is HIDDEN, a thread that blocks all other
// signals takes it for blocked too. Threads, handlers and `siglongjmp` thus need no state of ours.
static enum { UNMENTIONED, HIDDEN, SINGLED_OUT } treatment;
// Whether SIGBUS was left out of the mask of each signal's action.
static bool is_hidden_in_action[_NSIG];

// Nobody blocks these two together, but by blocking all.
static bool blocks_all(const sigset_t *mask) {
  return sigismember(mask, SIGSEGV) && sigismember(mask, SIGXFSZ);
}

static bool hides_bus(const sigset_t *mask) {
  return treatment == HIDDEN && blocks_all(mask) && !sigismember(mask, SIGBUS);
}

// Moves the counts of the program and its libraries to their companions.
static void give_up_guarding(void) {
  if (__atomic_exchange_n(&shared->is_exposed, true, __ATOMIC_ACQ_REL))
    return;
  int error = errno;
  for (uintptr_t index = 0; index < LOAD(&shared->length); index++)
    if (LOAD(&shared->listed[index].rescue))
      shared->listed[index].take_shelter();
  errno = error;
}

// Takes note of a mask that the program is about to use. True if SIGBUS is to be left out of it.
static bool should_hide_bus(int how, const sigset_t *mask) {
  bool has_bus = sigismember(mask, SIGBUS), has_all = blocks_all(mask);
  if (!guarded || (!has_bus && !has_all) || guarded != getpid())
    return false;
  if (has_bus != has_all)
    treatment = SINGLED_OUT;
  if (!has_bus || how == SIG_UNBLOCK)
    return false;
  if (treatment == SINGLED_OUT) {
    give_up_guarding();
    return false;
  }
  treatment = HIDDEN;
  return true;
}

static void on_bus_error(int number, siginfo_t *facts, void *context);

static bool is_function(const struct sigaction *action) {
  return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static int put_handler_before(const struct sigaction *action) {
  // Only a signal that is really ignored stays so through `exec`.
  if (action->sa_handler == SIG_IGN) {
    give_up_guarding();
    return next.set_action(SIGBUS, action, NULL);
  }
  struct sigaction ours = {.sa_flags = SA_ONSTACK | SA_RESTART};
  if (is_function(action))
    ours = *action;
  ours.sa_sigaction = on_bus_error;
  ours.sa_flags = (int)((ours.sa_flags | SA_SIGINFO) & ~SA_RESETHAND);
  programs_action = *action;
  mark_written(&ours, sizeof ours);
  return next.set_action(SIGBUS, &ours, NULL);
}

// Keeps the signal's sender or address, where the kernel allows that.
static void send_again(siginfo_t *facts, bool is_for_thread) {
  int error = errno;
  if (is_for_thread && syscall(SYS_rt_tgsigqueueinfo, getpid(), this_thread(), SIGBUS, facts) != 0)
    raise(SIGBUS);
  if (!is_for_thread && syscall(SYS_rt_sigqueueinfo, getpid(), SIGBUS, facts) != 0)
    kill(getpid(), SIGBUS);
  errno = error;
}

// Blocks the signal after all, so that it waits, or goes to another thread.
static void hold_back(siginfo_t *facts, ucontext_t *interrupted) {
  give_up_guarding();
  sigaddset(&interrupted->uc_sigmask, SIGBUS);
  set_mask_in_kernel(SIG_BLOCK, &interrupted->uc_sigmask, NULL);
  send_again(facts, facts->si_code == SI_TKILL);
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
  if (is_rescued)
    return;
  bool is_blocked = facts && context && hides_bus(&((ucontext_t *)context)->uc_sigmask);
  if (is_blocked && !is_fault) {
    hold_back(facts, context);
    return;
  }
  if (is_blocked || !is_function(&action)) {
    static const struct sigaction DEFAULT = {.sa_handler = SIG_DFL};
    next.set_action(SIGBUS, &DEFAULT, NULL);
    send_again(facts, true);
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
  if (old) {
    *old = now;
    mark_written(old, sizeof *old);
  }
  return result;
}

static int set_action(int number, const struct sigaction *action, struct sigaction *old) {
  find_next();
  if (guarded && number == SIGBUS)
    return set_bus_action(action, old);
  struct sigaction changed;
  bool hides = action && should_hide_bus(SIG_BLOCK, &action->sa_mask);
  if (hides) {
    changed = *action;
    sigdelset(&changed.sa_mask, SIGBUS);
    mark_written(&changed, sizeof changed);
  }
  int result = next.set_action(number, hides ? &changed : action, old);
  if (result != 0 || (unsigned)number >= _NSIG)
    return result;
  if (old && is_hidden_in_action[number] && blocks_all(&old->sa_mask))
    sigaddset(&old->sa_mask, SIGBUS);
  if (action && guarded == getpid())
    is_hidden_in_action[number] = hides;
  return 0;
}

static sighandler_t set_handler(int number, sighandler_t handler, unsigned flags) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags}, old;
  if (handler == SIG_ERR) {
    errno = EINVAL;
    return SIG_ERR;
  }
  mark_written(&action, sizeof action);
  return set_action(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

static int set_mask(mask_setter *setter, int how, const sigset_t *mask, sigset_t *old) {
  sigset_t changed;
  bool was_hidden = treatment == HIDDEN, hides = mask && should_hide_bus(how, mask);
  if (hides) {
    changed = *mask;
    sigdelset(&changed, SIGBUS);
    mark_written(&changed, sizeof changed);
  }
  int result = setter(how, hides ? &changed : mask, old);
  if (result == 0 && old && was_hidden && blocks_all(old))
    sigaddset(old, SIGBUS);
  return result;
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
  find_next();
  return set_mask(next.set_mask, how, mask, old);
}

int pgokit_sigprocmask(int how, const sigset_t *mask, sigset_t *old) {
  find_next();
  return set_mask(next.set_process_mask, how, mask, old);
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
  sigset_t mask;
  find_next();
  if (!is_needed || guarded || next.set_action(SIGBUS, NULL, &action) != 0)
    return;
  note_process();
  pthread_atfork(NULL, NULL, note_process);
  put_handler_before(&action);
  // The mask is inherited, and so is an ignored signal.
  sigemptyset(&mask);
  if (next.set_mask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SIGBUS))
    set_mask(next.set_mask, SIG_SETMASK, &mask, NULL);
}

#else

static void handle_bus_errors(bool is_needed) { (void)is_needed; }

#endif
