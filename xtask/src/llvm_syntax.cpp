// Prints what LLVM knows of a target's opcodes and registers, and llvm-mc does not tell.
//
//   opcode NAME OPERANDS MNEMONIC
//   register NAME
//
// OPERANDS has a letter for each operand, as `code/x86/operands.rs` reads them.

#include <algorithm>
#include <cctype>
#include <string>

#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/raw_ostream.h>

using namespace llvm;

static std::string operands(const MCInstrDesc &opcode) {
  constexpr unsigned MEMORY_PARTS = 5, CONDITION = MCOI::OPERAND_FIRST_TARGET + 1;
  std::string letters;
  for (unsigned i = 0; i < opcode.getNumOperands(); i++) {
    const MCOperandInfo &operand = opcode.operands()[i];
    int tied = opcode.getOperandConstraint(i, MCOI::TIED_TO);
    if (tied >= 0) {
      letters += char('0' + std::min(tied, 9));
    } else if (operand.OperandType == MCOI::OPERAND_PCREL) {
      letters += 'p';
    } else if (operand.OperandType == CONDITION) {
      letters += 'c';
    } else if (operand.OperandType == MCOI::OPERAND_MEMORY ||
               (operand.OperandType == MCOI::OPERAND_UNKNOWN &&
                i + MEMORY_PARTS <= opcode.getNumOperands())) {
      letters += 'm';
      i += MEMORY_PARTS - 1;
    } else if (operand.OperandType == MCOI::OPERAND_REGISTER && operand.RegClass >= 0) {
      letters += 'r';
    } else {
      letters += 'i';
    }
  }
  return letters.empty() ? "." : letters;
}

int main(int, char **arguments) {
  InitializeAllTargetInfos();
  InitializeAllTargetMCs();
  Triple triple(arguments[1]);
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  if (!target) {
    errs() << error << "\n";
    return 1;
  }
  const MCRegisterInfo &registers = *target->createMCRegInfo(triple);
  const MCAsmInfo &syntax = *target->createMCAsmInfo(registers, triple, MCTargetOptions());
  const MCInstrInfo &opcodes = *target->createMCInstrInfo();
  const MCInstPrinter &printer = *target->createMCInstPrinter(
      triple, syntax.getAssemblerDialect(), syntax, opcodes, registers);

  for (unsigned number = 0; number < opcodes.getNumOpcodes(); number++) {
    MCInst instruction;
    instruction.setOpcode(number);
    const char *text = printer.getMnemonic(instruction).first;
    if (!text || opcodes.get(number).isPseudo())
      continue;
    std::string mnemonic = text;
    erase_if(mnemonic, [](unsigned char letter) { return std::isspace(letter); });
    outs() << "opcode " << opcodes.getName(number) << " "
           << operands(opcodes.get(number)) << " " << mnemonic << "\n";
  }
  for (unsigned number = 1; number < registers.getNumRegs(); number++)
    outs() << "register " << registers.getName(number) << "\n";
}
