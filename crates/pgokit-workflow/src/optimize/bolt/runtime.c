// The runtime that llvm-bolt links into a program that it instruments, in place of its own.
//
// It maps one file over the counters, shared by every process, and counts indirect calls in the
// same file. Every update is one atomic operation, so a process may fork, be killed or take a
// signal at any instruction. Nothing is done at exit: pgokit reads the file (see counts.rs).
//
// BOLT's linker brings no libc, and cannot relocate a pointer in data.

#include <stdint.h>

// pgokit defines these for each file of each training run.
#ifndef STAMP
#define STAMP 0
#define REGION 0 // Where this program's or library's part of the file begins.
#define PRIVATE_FILE ""
#define SHARED_FILE ""
#endif

#pragma GCC visibility push(hidden)

// llvm-bolt defines these.
extern uint64_t counters[] __asm__("__bolt_instr_locations");
extern uint32_t counter_count __asm__("__bolt_num_counters");
extern void (*call_hook)(void) __asm__("__bolt_ind_call_counter_func_pointer");
extern void (*tail_call_hook)(void) __asm__("__bolt_ind_tailcall_counter_func_pointer");

// The assembly at the end defines the first two, and calls the others.
void pgokit_on_call(void);
void pgokit_on_tail_call(void);
void pgokit_start(void);
void pgokit_count(uint64_t target, uint64_t site);

struct header {
  uint64_t stamp;      // Tells this program's file from that of an earlier run's.
  uint64_t code_span;  // All the program's code is within this many bytes below the counters.
  uint64_t slots_at;   // From the start of this header.
  uint64_t slot_count; // A power of two.
  uint64_t starts;
  uint64_t dropped_calls;
};

// A key is 0 until the slot is claimed. Then its high half is the call site plus one, and its low
// half is the target's distance below the counters, or 0 for a target outside the program.
struct slot {
  uint64_t key;
  uint64_t count;
};

enum { COUNTERS_AT = 65536, MOST_PROBES = 4096 };

// Not in .bss, which older releases of BOLT do not allocate.
__attribute__((section(".data"))) static struct header *mapped;
__attribute__((section(".data"))) static int has_started;

enum { AT_CWD = -100, READ_WRITE = 2, CLOSE_ON_EXEC = 02000000 };
enum { MAP_READ_WRITE = 3, MAP_SHARED = 1, MAP_FIXED = 16 };

#if defined(__x86_64__)

enum { OPENAT = 257, CLOSE = 3, PREAD = 17, WRITE = 1, MMAP = 9, NO_FOLLOW = 0400000 };

static long kernel(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 __asm__("r10") = d;
  register long r8 __asm__("r8") = e;
  register long r9 __asm__("r9") = f;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}

#elif defined(__aarch64__)

enum { OPENAT = 56, CLOSE = 57, PREAD = 67, WRITE = 64, MMAP = 222, NO_FOLLOW = 0100000 };

static long kernel(long number, long a, long b, long c, long d, long e, long f) {
  register long x8 __asm__("x8") = number;
  register long x0 __asm__("x0") = a;
  register long x1 __asm__("x1") = b;
  register long x2 __asm__("x2") = c;
  register long x3 __asm__("x3") = d;
  register long x4 __asm__("x4") = e;
  register long x5 __asm__("x5") = f;
  __asm__ volatile("svc 0"
                   : "+r"(x0)
                   : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                   : "memory");
  return x0;
}

#endif

static void add(uint64_t *counter, uint64_t amount) {
  __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
}

// Returns null if the file is not this program's, or cannot be mapped.
static struct header *map(long file) {
  struct header header;
  header.stamp = header.slots_at = header.slot_count = 0;
  long got = kernel(PREAD, file, (long)&header, sizeof header, REGION, 0, 0);
  if (got != sizeof header || header.stamp != STAMP)
    return 0;
  long size = (long)(header.slots_at + header.slot_count * sizeof(struct slot));
  long start = kernel(MMAP, 0, size, MAP_READ_WRITE, MAP_SHARED, file, REGION);
  if (start < 0)
    return 0;

  // Indirect-function resolvers and libraries' constructors may have run some of the program.
  uint64_t *in_file = (uint64_t *)(start + COUNTERS_AT);
  for (uint32_t i = 0; i < counter_count; i++)
    if (counters[i])
      add(&in_file[i], __atomic_exchange_n(&counters[i], 0, __ATOMIC_RELAXED));

  // BOLT gives the counters whole pages to themselves.
  size = (long)(counter_count * sizeof *counters);
  long fixed = MAP_SHARED | MAP_FIXED;
  long offset = REGION + COUNTERS_AT;
  if (size && kernel(MMAP, (long)counters, size, MAP_READ_WRITE, fixed, file, offset) < 0)
    return 0;
  return (struct header *)start;
}

static struct header *open_and_map(const char *path) {
  long file = kernel(OPENAT, AT_CWD, (long)path, READ_WRITE | CLOSE_ON_EXEC | NO_FOLLOW, 0, 0, 0);
  if (file < 0)
    return 0;
  struct header *header = map(file);
  kernel(CLOSE, file, 0, 0, 0, 0, 0);
  return header;
}

void pgokit_start(void) {
  if (has_started)
    return;
  has_started = 1;
  struct header *header = open_and_map(PRIVATE_FILE);
  if (!header)
    header = open_and_map(SHARED_FILE);
  if (!header) {
    static const char warning[] =
        "pgokit: this process is not counted, as it cannot map its training run's " PRIVATE_FILE "\n";
    kernel(WRITE, 2, (long)warning, sizeof warning - 1, 0, 0, 0);
    return;
  }
  add(&header->starts, 1);
  __atomic_store_n(&mapped, header, __ATOMIC_RELEASE);
  call_hook = pgokit_on_call;
  tail_call_hook = pgokit_on_tail_call;
}

// A site of -1 counts an entry into the function that holds `target` (see entries.rs).
void pgokit_count(uint64_t target, uint64_t site) {
  struct header *header = __atomic_load_n(&mapped, __ATOMIC_ACQUIRE);
  if (!header)
    return;
  uint64_t distance = (uint64_t)counters - target;
  uint64_t key = (site + 1) << 32 | (distance <= header->code_span ? distance : 0);
  struct slot *slots = (struct slot *)((char *)header + header->slots_at);
  uint64_t hash = key * 0x9e3779b97f4a7c15U;
  hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15U >> 32;
  for (uint64_t probe = 0; probe < MOST_PROBES; probe++) {
    struct slot *slot = &slots[(hash + probe) & (header->slot_count - 1)];
    uint64_t found = __atomic_load_n(&slot->key, __ATOMIC_RELAXED);
    if (!found)
      found = __sync_val_compare_and_swap(&slot->key, 0, key);
    if (!found || found == key) {
      add(&slot->count, 1);
      return;
    }
  }
  add(&header->dropped_calls, 1);
}

// The ways in. Each keeps every general register, and the code above uses no others.
// BOLT's code at an indirect call leaves the site and the target on the stack.
// BOLT drops these symbols, so pgokit finds two of the routines by the text before them. It makes
// the first the entry point, and puts the distance to the earlier entry point in the word there.

#define DEFINE(name) ".balign 4\n.globl " #name "\n.hidden " #name "\n" #name ":\n"
#define START_MARK ".balign 8\n.ascii \"pgokit: on start\"\n1: .quad 0\n"
#define ENTRY_MARK ".balign 4\n.ascii \"pgokit: on entry\"\n"

#if defined(__x86_64__)

#define SAVE /* 72 bytes */                                                                        \
  "push %rax; push %rcx; push %rdx; push %rsi; push %rdi; push %r8; push %r9; push %r10\n"         \
  "push %r11\n"
#define RESTORE                                                                                    \
  "pop %r11\n"                                                                                     \
  "pop %r10; pop %r9; pop %r8; pop %rdi; pop %rsi; pop %rdx; pop %rcx; pop %rax\n"
#define COUNT(arguments) SAVE arguments "\ncall pgokit_count\n" RESTORE "ret\n"

__asm__(".pushsection .text\n"
        DEFINE(__bolt_instr_start) SAVE "call pgokit_start\n" RESTORE
        "jmp __bolt_start_trampoline\n"
        DEFINE(__bolt_instr_fini) "jmp __bolt_fini_trampoline\n"
        DEFINE(pgokit_on_call) COUNT("mov 104(%rsp), %rdi; mov 96(%rsp), %rsi")
        DEFINE(pgokit_on_tail_call) COUNT("mov 96(%rsp), %rdi; mov 88(%rsp), %rsi")
        START_MARK SAVE "call pgokit_start\n" RESTORE
        "lea 1b(%rip), %r11; add (%r11), %r11; jmp *%r11\n"
        ENTRY_MARK COUNT("mov 72(%rsp), %rdi; mov $-1, %rsi")
        ".popsection\n");

#elif defined(__aarch64__)

#define SAVE /* 160 bytes */                                                                       \
  "stp x0, x1, [sp, -160]!; stp x2, x3, [sp, 16]; stp x4, x5, [sp, 32]; stp x6, x7, [sp, 48]\n"    \
  "stp x8, x9, [sp, 64]; stp x10, x11, [sp, 80]; stp x12, x13, [sp, 96]\n"                         \
  "stp x14, x15, [sp, 112]; stp x16, x17, [sp, 128]; stp x18, x30, [sp, 144]\n"
#define RESTORE                                                                                    \
  "ldp x18, x30, [sp, 144]; ldp x16, x17, [sp, 128]; ldp x14, x15, [sp, 112]\n"                    \
  "ldp x12, x13, [sp, 96]; ldp x10, x11, [sp, 80]; ldp x8, x9, [sp, 64]\n"                         \
  "ldp x6, x7, [sp, 48]; ldp x4, x5, [sp, 32]; ldp x2, x3, [sp, 16]; ldp x0, x1, [sp], 160\n"
#define LANDING "hint 34\n" // `bti c`, as every assembler knows it.
#define COUNT(arguments) LANDING SAVE arguments "\nbl pgokit_count\n" RESTORE "ret\n"
#define JUMP(name) "adrp x16, " #name "; add x16, x16, :lo12:" #name "; br x16\n"

__asm__(".pushsection .text\n"
        DEFINE(__bolt_instr_start) LANDING SAVE "bl pgokit_start\n" RESTORE
        JUMP(__bolt_start_trampoline)
        DEFINE(__bolt_instr_fini) LANDING JUMP(__bolt_fini_trampoline)
        DEFINE(pgokit_on_call)
        DEFINE(pgokit_on_tail_call) COUNT("ldp x0, x1, [sp, 192]")
        START_MARK LANDING SAVE "bl pgokit_start\n" RESTORE
        "adr x16, 1b; ldr x17, [x16]; add x16, x16, x17; br x16\n"
        ENTRY_MARK COUNT("mov x0, x30; mov x1, -1")
        ".popsection\n");

#endif
