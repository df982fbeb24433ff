#!/bin/sh
# Rebuilds the fixtures in this folder. Needs clang-22, lld-22 and llvm-22.
set -eu
cd "$(dirname "$0")"
PATH=$(llvm-config-22 --bindir):$PATH
trap 'rm -rf probes.o probes.dwo probes.macho probes.dSYM' EXIT

compile() {
    clang -c -O0 -fprofile-instr-generate -ffile-compilation-dir=. "$@" src/probes.c -o probes.o
}
debug() { compile -g -mllvm -profile-correlate=debug-info "$@"; }
binary() { compile -fcoverage-mapping -mllvm -profile-correlate=binary "$@"; }
elf() { ld.lld -e start -z max-page-size=16 --build-id=0x0123456789abcdef probes.o "$@"; }
macho() { ld64.lld -arch arm64 -platform_version macos 13 13 -e _start probes.o "$@"; }

debug --target=powerpc-linux-gnu -gdwarf-4
elf --compress-debug-sections=zlib -o ppc32-dwarf4-zlib.bin
debug --target=x86_64-linux-gnu -gdwarf-5 -O2 -ffunction-sections -fdata-sections
elf --compress-debug-sections=zstd --gc-sections -o x86_64-dwarf5-zstd.bin
debug --target=x86_64-linux-gnu -gsplit-dwarf
elf -o x86_64-split.bin
debug --target=arm64-apple-macos13
macho -o probes.macho
dsymutil probes.macho -o probes.dSYM
cp probes.dSYM/Contents/Resources/DWARF/probes.macho arm64-dsym.bin

binary --target=powerpc-linux-gnu
elf -o ppc32-sections.bin
binary --target=x86_64-pc-windows-msvc
lld-link /entry:start /subsystem:console /nodefaultlib /brepro /build-id probes.o /out:x86_64-pe-sections.bin
binary --target=arm64-apple-macos13
macho -fixup_chains -o arm64-macho-sections.bin

for name in ppc32-dwarf4-zlib x86_64-dwarf5-zstd arm64-dsym; do
    llvm-profdata show --debug-info=$name.bin --show-format=yaml >$name.yaml 2>$name.stderr
done
for name in clang-19 clang-22; do
    llvm-profdata show --debug-info=../instr/$name/c-debug-correlate.bin --show-format=yaml >$name.yaml
done
find . -name '*.stderr' -empty -delete
chmod -x ./*.bin
