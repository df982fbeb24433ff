//! Builds, checks and times the variants, within the budget.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use pgokit_stale::Percent;

use super::needs::Needs;
use super::race::Race;
use super::steps::{BOLT_OPTIONS, STEPS, Scope};
use super::{Candidate, KeptProfile, Trial, Tuned, Tuning, Variant, Verdict, Winner};
use crate::optimize::check::Reference;
use crate::optimize::project::Project;
use crate::optimize::stage::{Kind, Stage};
use crate::optimize::{Bolt, Error, Lto, Optimizer, Recipe, Repair, Share, place, work};

const FOLDER: &str = "tune";
/// The confirmation decides on a small difference, so it has this many times a race's rounds.
const CONFIRMATION: usize = 2;
/// A quick benchmark gets up to this many times the rounds that the user asked for.
const MOST_ROUNDS: usize = 4;
/// The time that a race may spend on those, unless a build takes longer.
const RACE_TIME: Duration = Duration::from_secs(30);

struct Search<'a> {
    optimizer: &'a mut Optimizer,
    tuning: &'a Tuning<'a>,
    scope: Scope,
    reference: Reference,
    /// The most rounds of a race.
    rounds: usize,
    usual_needs: Needs,
    /// The time of the PGO build, which no variant will take less than.
    build_time: Duration,
    /// When the search must end, to leave time for the confirmation.
    deadline: Instant,
    /// The profile of each first pass so far.
    profiles: Vec<(Recipe, PathBuf)>,
    /// The recipe whose objects and static libraries are in the user's tree.
    last_built: Option<Recipe>,
    trials: Vec<Trial>,
    files_kept: usize,
}

impl Optimizer {
    /// Tries to beat the PGO program that this run has built, which applied `share`.
    pub fn tune(
        &mut self,
        tuning: &Tuning,
        share: Share,
        repair: Option<Repair>,
    ) -> Result<Tuned, Error> {
        let start = Instant::now();
        self.work.empty_folder(FOLDER)?;
        let stage = Stage::load(&self.work, Kind::Pgo)?;
        let mut reference = self.reference(tuning.bench)?;
        self.compare(&mut reference, &stage)?;
        self.plain_time = Some(reference.time);
        let usual_needs = Needs::of(&stage)?;
        let scope = self.scope(tuning, &usual_needs)?;
        let race_time = RACE_TIME.max(self.build_time).min(tuning.budget / 20);
        let affordable = race_time.div_duration_f64(3 * reference.time) as usize;
        let rounds = affordable.clamp(tuning.rounds, MOST_ROUNDS * tuning.rounds);
        let runs = u32::try_from(3 * (CONFIRMATION * rounds + 2)).unwrap_or(u32::MAX);
        let rebuild = if scope.is_cargo { Duration::ZERO } else { 2 * self.build_time };
        let time = tuning.budget.saturating_sub(reference.time.saturating_mul(runs) + rebuild);
        let mut search = Search {
            build_time: self.build_time,
            optimizer: self,
            tuning,
            scope,
            reference,
            rounds,
            usual_needs,
            deadline: start + time,
            profiles: Vec::new(),
            last_built: Some(tuning.start.clone()),
            trials: Vec::new(),
            files_kept: 0,
        };
        let profile = search.keep_profile(share, repair)?;
        if !tuning.start.second_pass || tuning.training.is_none() {
            search
                .profiles
                .push((search.scope.first_pass_of(tuning.start), profile.merged.clone()));
        }
        let variant = Variant { recipe: tuning.start.clone(), bolt: None };
        let alone = Candidate { variant, stage, profile: profile.clone(), bolt: None };
        search.optimizer.runner.deadline = Some(search.deadline);
        let leader = search.run(alone);
        search.optimizer.runner.deadline = None;
        search.conclude(leader?, &profile)
    }

    fn scope(&self, tuning: &Tuning, needs: &Needs) -> Result<Scope, Error> {
        let scope = Scope {
            can_train: tuning.training.is_some(),
            has_vtables: needs.has_vtables,
            ..Scope::default()
        };
        let project = match &self.project {
            Project::Command(project) => project,
            Project::Prebuilt(_) => return Err(Error::new("--tune needs a build", "pass --build")),
            Project::Cargo(project) => {
                let (lto, codegen_units) = project.settings_in_force()?;
                let lto =
                    [("thin", Lto::Thin), ("fat", Lto::Full)].into_iter().find(|it| it.0 == lto);
                let in_force =
                    Recipe { lto: lto.map(|it| it.1), codegen_units, ..Recipe::default() };
                return Ok(Scope { is_cargo: true, in_force, ..scope });
            }
        };
        let compilers = project.in_use();
        // Flags in CC may choose a target or a language, and only their own compiler is sure to take them.
        let is_free = tuning.start.compiler.is_none() && compilers.c.flags.is_empty();
        let other = is_free.then(|| compilers.others().into_iter().next()).flatten();
        let name = other.as_ref().and_then(|other| other.c.program.file_name()?.to_str());
        Ok(Scope { is_gcc: compilers.is_gcc(), other_compiler: name.map(String::from), ..scope })
    }
}

impl Search<'_> {
    fn run(&mut self, mut leader: Candidate) -> Result<Candidate, Error> {
        for step in STEPS {
            let mut rivals = Vec::new();
            for recipe in self.scope.variations(step, &leader.variant.recipe) {
                let (variant, waiting) = (Variant { recipe, bolt: None }, rivals.len());
                rivals.extend(self.attempt(&variant, waiting, |search| {
                    search.compile(&variant, leader.profile.share)
                })?);
            }
            leader = self.race(leader, rivals)?;
        }
        let rivals = self.tuning.bolt.map(|bolt| self.rewrite(bolt, &leader)).transpose()?;
        self.race(leader, rivals.unwrap_or_default())
    }

    /// Does a part of the work on `variant`. A failure ends only that variant. The time for a race
    /// of it and of `waiting` others is held back.
    fn attempt<T>(
        &mut self,
        variant: &Variant,
        waiting: usize,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let runs = u32::try_from((waiting + 2) * self.rounds).unwrap_or(u32::MAX);
        let time = self.deadline.saturating_duration_since(Instant::now());
        let time = time.saturating_sub(self.reference.time.saturating_mul(runs));
        self.optimizer.runner.deadline = Some(Instant::now() + time);
        let outcome = if time > self.build_time { work(self) } else { Err(Error::OutOfTime) };
        self.optimizer.runner.deadline = Some(self.deadline);
        let verdict = match outcome {
            Ok(made) => return Ok(Some(made)),
            Err(error) => refusal(error)?,
        };
        self.trials.push(Trial { variant: variant.clone(), verdict });
        Ok(None)
    }

    fn compile(&mut self, variant: &Variant, usual: Share) -> Result<Candidate, Error> {
        let recipe = &variant.recipe;
        self.optimizer.runner.step(format_args!("trying {variant}"));
        self.optimizer.set_recipe(recipe)?;
        self.last_built = None;
        self.prepare_profile(recipe)?;
        let (stage, share, repair) = self.optimizer.build_with_repair()?;
        self.last_built = Some(recipe.clone());
        // A stored profile may not survive a change of Cargo's settings, and --min-match has passed only the usual share.
        if self.tuning.training.is_none() && fraction(share) < fraction(usual) - 0.001 {
            return Err(Error::new("less of the stored profile fits it", "train again"));
        }
        let profile = self.keep_profile(share, repair)?;
        Ok(Candidate { variant: variant.clone(), stage: self.admit(stage)?, profile, bolt: None })
    }

    /// Makes the merged profile one that fits `recipe`, and trains only if there is none yet.
    fn prepare_profile(&mut self, recipe: &Recipe) -> Result<(), Error> {
        let Some((instrumentation, command)) = self.tuning.training else {
            return copy(&self.profiles[0].1, &self.merged());
        };
        let first_pass = self.scope.first_pass_of(recipe);
        match self.profiles.iter().find(|(it, _)| *it == first_pass) {
            Some((_, profile)) => copy(profile, &self.merged())?,
            None => {
                self.optimizer.instrument(instrumentation.clone())?;
                self.optimizer.train(command)?;
                self.optimizer.merge(&[])?;
                let profile = self.keep(&self.merged())?;
                self.profiles.push((first_pass, profile));
            }
        }
        if recipe.second_pass { self.optimizer.second_pass(command) } else { Ok(()) }
    }

    /// The leader after BOLT, with each set of options. One training serves them all.
    fn rewrite(&mut self, bolt: &Bolt, leader: &Candidate) -> Result<Vec<Candidate>, Error> {
        let recipe = &leader.variant.recipe;
        let variants = BOLT_OPTIONS.map(|options| Variant {
            recipe: recipe.clone(),
            bolt: Some(options.iter().map(|it| it.to_string()).collect()),
        });
        let prepared = self.attempt(&variants[0], 0, |search| {
            search.optimizer.runner.step(format_args!("trying {}", variants[0]));
            search.optimizer.course.for_bolt = true;
            let base = search.rebuild(recipe, &leader.profile);
            search.optimizer.course.for_bolt = false;
            let base = search.set_aside(base?)?;
            Ok((search.optimizer.bolt_profile(bolt, &base)?, base))
        })?;
        let Some((counts, base)) = prepared else { return Ok(Vec::new()) };
        let mut rivals = Vec::new();
        for variant in &variants {
            rivals.extend(self.attempt(variant, rivals.len(), |search| {
                let options = variant.bolt.as_deref().unwrap_or_default();
                let (stage, outcome) =
                    search.optimizer.bolt_layout(bolt, &base, &counts, options)?;
                let (stage, profile) = (search.admit(stage)?, leader.profile.clone());
                Ok(Candidate { variant: variant.clone(), stage, profile, bolt: Some(outcome) })
            })?);
        }
        Ok(rivals)
    }

    fn rebuild(&mut self, recipe: &Recipe, profile: &KeptProfile) -> Result<Stage, Error> {
        self.optimizer.set_recipe(recipe)?;
        self.restore_profile(profile)?;
        self.last_built = None;
        let (stage, _) = match &profile.repaired {
            Some((repaired, _)) => self.optimizer.build_with(repaired)?,
            None => self.optimizer.build_with_profile()?,
        };
        self.last_built = Some(recipe.clone());
        Ok(stage)
    }

    /// Keeps a build if it runs where the PGO one does, and does what the plain one does.
    fn admit(&mut self, stage: Stage) -> Result<Stage, Error> {
        if let Some(reason) = Needs::of(&stage)?.beyond(&self.usual_needs) {
            return Err(Error::new(reason, "leave that recipe out"));
        }
        let stage = self.set_aside(stage.into_kind(Kind::Tuned))?;
        self.optimizer.compare(&mut self.reference, &stage).map(|()| stage)
    }

    fn race(&mut self, leader: Candidate, rivals: Vec<Candidate>) -> Result<Candidate, Error> {
        let mut field: Vec<_> = [leader].into_iter().chain(rivals).collect();
        if field.len() == 1 {
            return Ok(field.swap_remove(0));
        }
        self.optimizer.runner.step(format_args!("timing {} programs", field.len()));
        let mut failures: Vec<_> = field.iter().map(|_| None).collect();
        let race = Race::run(field.len(), self.rounds, |build| {
            match self.optimizer.time(&self.reference.benchmark, &field[build].stage) {
                Err(Error::Failed(cause)) if build > 0 => {
                    failures[build] = Some(Verdict::Refused(cause.to_string()));
                    Ok(None)
                }
                time => time.map(Some),
            }
        });
        let race = match race {
            Err(Error::OutOfTime) => None,
            race => Some(race?),
        };
        let mut best = 0;
        for build in race.as_ref().map(Race::gainers).unwrap_or_default() {
            if failures[build].is_none() {
                failures[build] = self.check(&field[build])?;
            }
            if failures[build].is_none() {
                best = build;
                break;
            }
        }
        for (build, failure) in failures.into_iter().enumerate().skip(1) {
            let timed = race.as_ref().map(|race| Verdict::Timed {
                against: field[0].variant.clone(),
                speedup: race.speedup(build, 0),
                runs: race.runs(build),
                leads: build == best,
            });
            let verdict = failure.or(timed).unwrap_or(Verdict::OutOfTime);
            self.trials.push(Trial { variant: field[build].variant.clone(), verdict });
        }
        Ok(field.swap_remove(best))
    }

    /// Why the user's own check keeps a candidate from the lead, if it does. A test suite may
    /// take long, so the others are spared it.
    fn check(&mut self, candidate: &Candidate) -> Result<Option<Verdict>, Error> {
        let Some(command) = self.tuning.check else { return Ok(None) };
        self.optimizer.runner.step(format_args!("checking {}", candidate.variant));
        self.optimizer.check_stage(command, &candidate.stage).err().map(refusal).transpose()
    }

    /// Confirms the leader, and leaves the work folder and the user's tree as the winner's alone.
    fn conclude(mut self, leader: Candidate, first_profile: &KeptProfile) -> Result<Tuned, Error> {
        let start = self.tuning.start;
        let has_rival = leader.variant.recipe != *start || leader.variant.bolt.is_some();
        let Candidate { variant, stage, profile, bolt } = leader;
        if has_rival {
            stage.save()?;
            self.optimizer.runner.step(format_args!("confirming {variant} on fresh runs"));
        }
        let rounds = if has_rival { CONFIRMATION * self.rounds } else { self.tuning.rounds };
        let mut timings = self.optimizer.time_stages(self.tuning.bench, rounds)?;
        // As without a search, one interval is not enough to give up on PGO.
        if timings[1].slower_than(&timings[..1]).is_some() {
            timings = self.optimizer.time_stages(self.tuning.bench, rounds)?;
        }
        let is_confirmed =
            matches!(&timings[..], [_, alone, tuned] if tuned.speedup_over(alone).low > 1.0);
        let (recipe, profile) =
            if is_confirmed { (&variant.recipe, &profile) } else { (start, first_profile) };
        if self.scope.is_cargo || self.last_built.as_ref() == Some(recipe) {
            self.optimizer.set_recipe(recipe)?;
            self.restore_profile(profile)?;
        } else {
            self.rebuild(recipe, profile)?;
        }
        let work = &self.optimizer.work;
        if !is_confirmed {
            Stage::remove(work, Kind::Tuned)?;
        }
        if self.profiles.len() > 1 {
            // It is the last recipe's, which a later phase would take for the winner's.
            Stage::remove(work, Kind::Instrumented)?;
        }
        Stage::remove_aside(work)?;
        work::remove_folder(&work.path(FOLDER))?;
        let (share, repair) = (profile.share, profile.repaired.as_ref().map(|&(_, repair)| repair));
        let winner = is_confirmed.then_some(Winner { variant, share, repair, bolt });
        Ok(Tuned { checked: self.reference.coverage(), trials: self.trials, winner, timings })
    }

    fn set_aside(&mut self, stage: Stage) -> Result<Stage, Error> {
        self.files_kept += 1;
        stage.set_aside(&self.optimizer.work, self.files_kept)
    }

    fn merged(&self) -> PathBuf {
        self.optimizer.work.merged()
    }

    fn keep(&mut self, file: &Path) -> Result<PathBuf, Error> {
        self.files_kept += 1;
        let kept = self.optimizer.work.path(FOLDER).join(self.files_kept.to_string());
        copy(file, &kept).map(|()| kept)
    }

    fn keep_profile(&mut self, share: Share, repair: Option<Repair>) -> Result<KeptProfile, Error> {
        let path = self.optimizer.repaired_profile();
        let repaired = repair.map(|repair| self.keep(&path).map(|it| (it, repair))).transpose()?;
        Ok(KeptProfile { merged: self.keep(&self.merged())?, repaired, share })
    }

    fn restore_profile(&self, profile: &KeptProfile) -> Result<(), Error> {
        copy(&profile.merged, &self.merged())?;
        match &profile.repaired {
            Some((repaired, _)) => copy(repaired, &self.optimizer.repaired_profile()),
            None => work::remove_file(&self.optimizer.repaired_profile()),
        }
    }
}

/// What an error means for a variant. Only an interrupt ends the search.
fn refusal(error: Error) -> Result<Verdict, Error> {
    match error {
        Error::OutOfTime => Ok(Verdict::OutOfTime),
        Error::Failed(cause) => Ok(Verdict::Refused(cause.to_string())),
        Error::Interrupted(_) => Err(Error::Interrupted(None)),
    }
}

fn copy(source: &Path, target: &Path) -> Result<(), Error> {
    place::copy(source, target, SystemTime::now())
}

fn fraction(share: Share) -> f64 {
    Percent::of(share.applied_counts, share.counts).fraction()
}
