//! Which recipes are tried. Each step varies one thing in the best recipe so far.

use crate::optimize::{Lto, Recipe};

/// Further arguments of llvm-bolt. None of them changes what a program does, or where it runs.
pub(super) const BOLT_OPTIONS: [&[&str]; 3] =
    [&[], &["-split-strategy=cdsplit"], &["-indirect-call-promotion=all"]];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Structure,
    Vtables,
    SecondPass,
}

/// In the order of their usual gains, which is also the one that lets each build on the last.
pub(super) const STEPS: [Step; 3] = [Step::Structure, Step::Vtables, Step::SecondPass];

/// What the project allows.
#[derive(Default)]
pub(super) struct Scope {
    pub(super) is_cargo: bool,
    /// What the Cargo profile has already.
    pub(super) in_force: Recipe,
    /// Whether the compiler that the search starts from is GCC.
    pub(super) is_gcc: bool,
    /// The other family's compiler, unless the user chose one.
    pub(super) other_compiler: Option<String>,
    pub(super) can_train: bool,
    pub(super) has_vtables: bool,
}

impl Scope {
    /// What the user has set in `leader` stays as it is.
    pub(super) fn variations(&self, step: Step, leader: &Recipe) -> Vec<Recipe> {
        let is_swapped = self.other_compiler.is_some() && leader.compiler == self.other_compiler;
        let trains_clang = self.can_train && !self.is_cargo && self.is_gcc == is_swapped;
        let with_lto = |lto| Recipe { lto: leader.lto.or(Some(lto)), ..leader.clone() };
        let mut recipes = match step {
            Step::Structure if self.is_cargo => {
                let one_unit =
                    |recipe| Recipe { codegen_units: leader.codegen_units.or(Some(1)), ..recipe };
                vec![one_unit(with_lto(Lto::Full)), with_lto(Lto::Thin), one_unit(leader.clone())]
            }
            Step::Structure => {
                let is_for_any = self.can_train && !leader.second_pass && !leader.vtables;
                let other = self.other_compiler.clone().filter(|_| is_for_any).map(|name| Recipe {
                    compiler: Some(name),
                    ..with_lto(if self.is_gcc { Lto::Thin } else { Lto::Full })
                });
                let thin = (!self.is_gcc).then(|| with_lto(Lto::Thin));
                thin.into_iter().chain([with_lto(Lto::Full)]).chain(other).collect()
            }
            Step::Vtables if trains_clang && self.has_vtables => {
                vec![Recipe { vtables: true, ..with_lto(Lto::Thin) }]
            }
            Step::SecondPass if trains_clang => {
                vec![Recipe { second_pass: true, ..leader.clone() }]
            }
            Step::Vtables | Step::SecondPass => Vec::new(),
        };
        let in_effect = |recipe: &Recipe| Recipe {
            lto: recipe.lto.or(self.in_force.lto),
            codegen_units: recipe.codegen_units.or(self.in_force.codegen_units),
            ..recipe.clone()
        };
        let mut seen = vec![in_effect(leader)];
        recipes.retain(|recipe| {
            let is_new = !seen.contains(&in_effect(recipe));
            seen.push(in_effect(recipe));
            is_new
        });
        recipes
    }

    /// The part of a recipe that decides which profile fits it, before any second pass.
    pub(super) fn first_pass_of(&self, recipe: &Recipe) -> Recipe {
        // Cargo's settings change the names of functions, and what is inlined before counting.
        let lto = recipe.lto.filter(|_| self.is_cargo);
        Recipe { lto, second_pass: false, ..recipe.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all(scope: &Scope, leader: &Recipe) -> Vec<Recipe> {
        STEPS.into_iter().flat_map(|step| scope.variations(step, leader)).collect()
    }

    #[test]
    fn what_the_user_chose_is_kept() {
        let scope = Scope { is_cargo: true, can_train: true, ..Scope::default() };
        let chosen = Recipe { lto: Some(Lto::Thin), ..Recipe::default() };
        assert_eq!(all(&scope, &chosen), [Recipe { codegen_units: Some(1), ..chosen }]);
    }

    #[test]
    fn only_clang_with_a_training_gets_a_second_pass_and_vtables() {
        let clang = Some("clang".to_owned());
        let scope = Scope {
            is_gcc: true,
            can_train: true,
            has_vtables: true,
            other_compiler: clang.clone(),
            ..Scope::default()
        };
        let trains_again = |scope, leader| {
            all(scope, leader).iter().filter(|it| it.second_pass || it.vtables).count()
        };
        let (gcc, clang) = (Recipe::default(), Recipe { compiler: clang, ..Recipe::default() });
        assert_eq!(trains_again(&scope, &gcc), 0);
        assert_eq!(trains_again(&scope, &clang), 2);
        assert_eq!(trains_again(&Scope { has_vtables: true, ..Scope::default() }, &gcc), 0);
    }
}
