/* Preloaded, this makes a newer x86 processor say that it has nothing beyond AVX2.
   ONNX Runtime has no switch for that, so Linux is asked to trap the CPUID instruction. */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static const unsigned short CPUID_OPCODE = 0xA20F;
/* The bits of leaf 7 that stand for AVX-512 and AMX. Its subleaf 1 has VNNI, bf16 and AVX10. */
static const unsigned NEWER_B = 0xDC230000, NEWER_C = 0x5842, NEWER_D = 0x03C0010C;

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], a, b, c, d;
    if (*(unsigned short *)registers[REG_RIP] != CPUID_OPCODE) {
        signal(SIGSEGV, SIG_DFL);
        return;
    }
    allow_cpuid(1);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 7 && subleaf == 0) b &= ~NEWER_B, c &= ~NEWER_C, d &= ~NEWER_D;
    if (leaf == 7 && subleaf == 1) a = b = c = d = 0;
    registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
    registers[REG_RIP] += sizeof CPUID_OPCODE;
}

__attribute__((constructor)) static void start(void) {
    struct sigaction handler = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &handler, NULL);
    if (allow_cpuid(0)) {
        perror("This processor cannot be held to AVX2, so run the benchmark with --native");
        exit(1);
    }
}
