//! Says how well a profile fits the binary.

use pgokit_base::bytes::hex;
use pgokit_base::text::printable;
use pgokit_binary::code::Program;
use pgokit_bolt::fit::{self, Match};
use pgokit_bolt::merge::Merged;
use pgokit_bolt::model::Profile;
use pgokit_stale::Status;

use crate::model::{Report, grouped};

/// Flags the functions that do not fit, and states their share.
pub(super) fn mark(report: &mut Report, profile: &Profile, matches: &[Match], program: &Program) {
    let mut stale = 0;
    for (row, (counts, found)) in profile.functions.iter().zip(matches).enumerate() {
        let misfits = counts.arrivals.iter().filter(|arrival| !fit::fits(matches, row, arrival));
        stale += misfits.map(|arrival| u128::from(arrival.hits.count)).sum::<u128>();
        let (status, reason) = match found {
            Match::Gone => (Status::Gone, "there is no such function".to_owned()),
            Match::Changed => (Status::Changed, "its hash or number of blocks differs".to_owned()),
            Match::Found(code) => {
                let arrivals = counts.arrivals.iter().filter(|it| !code.admits(it)).count();
                let calls = counts.calls.iter().filter(|it| !code.can_call_from(it.from)).count();
                if arrivals + calls == 0 {
                    continue;
                }
                let misfits = grouped(arrivals + calls);
                (Status::Changed, format!("its code has no place for {misfits} of its records"))
            }
        };
        report.functions[row].flag_stale(status, reason);
    }
    let remedy = match program.is_stripped() {
        true => "The binary is stripped; name the one that has its symbols.",
        false => "Name the binary that was profiled, or record this one.",
    };
    report.state_stale(stale, report.total(), remedy);
}

/// Warns of what a YAML header says against the comparison.
pub(super) fn check_header(report: &mut Report, merged: &Merged, program: &Program) {
    let Some(header) = merged.yaml().map(|yaml| &yaml.header) else { return };
    if let Some(id) = program.build_id().map(hex)
        && !matches!(&*header.build_id, "" | "<unknown>")
        && !id.eq_ignore_ascii_case(&header.build_id)
    {
        let recorded = printable(header.build_id.as_bytes());
        report
            .fact("Another build", format!("the profile is of {recorded}, and the binary is {id}"));
    }
    if !fit::is_comparable(merged) {
        report.warn(
            "Blocks not checked",
            "The profile numbers its blocks depth first, or has hashes other than xxh3. So only \
             missing functions count as stale, and only first blocks have addresses. Write it again \
             with BOLT's default options.",
        );
    }
}
