//! Calls that stand for counting while the optimiser runs, and their replacement by real code.

use crate::lanes::{self, Lanes};
use crate::llvm::{Builder, Kind, Module, Opcode, Value};
use crate::updates::{self, BIAS};
use crate::{Error, Job, Sampling, helpers};

/// The markers, as `runtime.ll` describes them.
pub(super) struct Markers<'c> {
    pub(super) count: Value<'c>,
    pub(super) hold: Value<'c>,
    target: Value<'c>,
    size: Value<'c>,
    pub(super) lane: Value<'c>,
    pub(super) due: Value<'c>,
    pub(super) weight: Value<'c>,
    pub(super) check: Value<'c>,
    pub(super) skips: Value<'c>,
    pub(super) inherit: Value<'c>,
    pub(super) counting: Value<'c>,
    pub(super) ordinal: Value<'c>,
}

impl<'c> Markers<'c> {
    /// Declares those that the module lacks. Passes remove the ones that are not in use.
    pub(super) fn declare(module: &Module<'c>) -> Result<Self, Error> {
        helpers::define(module, include_str!("markers.ll"))?;
        let get = |name| helpers::get(module, name);
        get("anchor")?.erase_function();
        Ok(Self {
            count: get("count")?,
            hold: get("hold")?,
            target: get("target")?,
            size: get("size")?,
            lane: get("lane")?,
            due: get("due")?,
            weight: get("weight")?,
            check: get("check")?,
            skips: get("skips")?,
            inherit: get("inherit")?,
            counting: get("counting")?,
            ordinal: get("ordinal")?,
        })
    }

    /// Replaces an update by one that adds `weight` times as much.
    pub(super) fn weigh(&self, update: Value<'c>, weight: Value<'c>) {
        let (builder, mut arguments) = (Builder::before(update), update.operands());
        let (Some(marker), Some(amount)) = (arguments.pop(), arguments.pop()) else { return };
        arguments.push(match amount.integer() {
            Some(1) => weight,
            _ => builder.binary(Opcode::Mul, amount, weight),
        });
        builder.call(marker, &arguments);
        update.erase();
    }

    /// Whether an instruction adds to the profile. Its last argument is then the amount.
    pub(super) fn is_update(&self, instruction: Value<'c>) -> bool {
        instruction.callee().is_some_and(|f| [self.count, self.target, self.size].contains(&f))
    }
}

/// Replaces each update by a marker with a weight of 1.
pub(super) fn raise(module: &Module) -> Result<(), Error> {
    let markers = Markers::declare(module)?;
    let (bias, int) = (module.variable(BIAS), module.int(64));
    for increment in updates::increments(module) {
        let builder = Builder::before(increment.instruction);
        // A marker names the counter in its section, so that its address is a constant.
        let address = match bias {
            None => increment.address,
            Some(bias) => unbiased(increment.address).unwrap_or_else(|| {
                let back = builder.binary(Opcode::Sub, int.zero(), builder.load(int, bias));
                builder.element(module.int(8), increment.address, back)
            }),
        };
        builder.call(markers.count, &[address, increment.step]);
        increment.instruction.erase();
    }

    let nothing = helpers::get(module, "nothing")?;
    for (marker, entry) in [(markers.target, updates::TARGET), (markers.size, updates::SIZE)] {
        for call in updates::calls(module, entry) {
            let [value, data, site, .., callee] = call.operands()[..] else { continue };
            Builder::before(call).call(marker, &[value, data, site, int.constant(1)]);
            call.map_operands(|operand| (operand == callee).then_some(nothing));
        }
    }
    Ok(())
}

/// The constant in `inttoptr(bias + ptrtoint(constant))`.
fn unbiased(address: Value) -> Option<Value> {
    let sum = *address.operands().first().filter(|_| address.opcode() == Opcode::IntToPtr)?;
    let term = (sum.operands().into_iter().filter(|_| sum.opcode() == Opcode::Add))
        .find(|term| term.kind() == Kind::Expression && term.opcode() == Opcode::PtrToInt)?;
    term.operands().first().copied()
}

/// Gives the markers their bodies, which are left to be inlined. `biased` is whether the module
/// had a [`BIAS`] before markers made it unused.
pub(super) fn lower(module: &Module, lanes: &Lanes, biased: bool, job: &Job) -> Result<(), Error> {
    let seed = match job.sampling {
        Sampling::Adaptive { seed } => seed,
        Sampling::Burst(_) => None,
    };
    // On x86-64, `nest` passes a value in a register that holds none of the caller's arguments.
    let aside = if lanes::is_x86_64(module) { "nest" } else { "" };
    // The registers that a check changes are lost to the loop around it. These leave only `rax`.
    // Built for AVX-512, a helper would save the vector registers and then end in `vzeroupper`.
    let (lean, sparing, baseline) = match lanes::is_x86_64(module) {
        true => (
            "x86_regcallcc",
            r#""no_caller_saved_registers""#,
            r#""target-cpu"="x86-64" "target-features"="""#,
        ),
        false => ("QUIET", "", ""),
    };
    let address = lanes::address(module, "@pgokit.sites");
    let runtime = include_str!("runtime.ll")
        .replace("ASIDE", aside)
        .replace("LEAN", lean)
        .replace("SPARING", sparing)
        .replace("BASELINE", baseline)
        .replace("RECORD", &lanes::address(module, "%record"))
        .replace("SEEDED", &seed.is_some().to_string())
        .replace("ENTROPY", &seed.map_or("%random".into(), |seed| seed.to_string()));
    let state = format!(
        "@pgokit.sites = internal {}
         define ptr @pgokit.state() alwaysinline nounwind {{
           %state = {address}
           ret ptr %state
         }}\n",
        lanes.variable("")
    );
    let listing = match lanes.bytes > super::sites::HEADER {
        true => lanes.listing("@pgokit.sites", "@pgokit.noise", 0),
        false => String::new(),
    };

    let (declaration, bias) = if biased {
        let variable = format!("@{BIAS} = linkonce_odr hidden global i64 0, comdat");
        (format!("${BIAS} = comdat any\n{variable}"), format!("load i64, ptr @{BIAS}"))
    } else {
        (String::new(), "add i64 0, 0".into())
    };
    let count = format!(
        "{declaration}
         define void @pgokit.count(ptr %unbiased, i64 %step) alwaysinline nounwind {{
           %bias = {bias}
           %counter = getelementptr i8, ptr %unbiased, i64 %bias
           {}
           ret void
         }}",
        helpers::addition(job)
    );
    helpers::define(module, &lanes.text(module, &(runtime + &state + &listing + &count)))
}
