//! Lists probes in the YAML of `llvm-profdata show --debug-info`.

use pgokit_base::yaml::scalar;

use super::Probe;

/// Returns the YAML document that lists `probes`.
pub fn probes_yaml(probes: &[Probe]) -> String {
    let mut yaml = String::from("---\n");
    yaml += if probes.is_empty() { "Probes:          []\n" } else { "Probes:\n" };
    for probe in probes {
        let fields = [
            ("Function Name:", Some(scalar(&probe.name))),
            ("Linkage Name:", probe.linkage_name.as_deref().map(scalar)),
            ("CFG Hash:", Some(format!("{:#X}", probe.cfg_hash))),
            ("Counter Offset:", Some(format!("{:#X}", probe.counter_offset))),
            ("Num Counters:", Some(probe.num_counters.to_string())),
            ("File:", probe.file.as_deref().map(|file| scalar(file.as_bytes()))),
            ("Line:", probe.line.map(|line| line.to_string())),
        ];
        for (at, (key, value)) in fields.into_iter().enumerate() {
            if let Some(value) = value {
                let bullet = if at == 0 { '-' } else { ' ' };
                yaml += &format!("  {bullet} {key:<17}{value}\n");
            }
        }
    }
    yaml + "...\n"
}
