//! One module for each command: its flags, the library call that does its work, and what it prints.

pub(crate) mod annotate;
pub(crate) mod cargo;
pub(crate) mod cc;
pub(crate) mod check;
pub(crate) mod collect;
pub(crate) mod doctor;
pub(crate) mod generate;
pub(crate) mod link_tools;
pub(crate) mod merge;
pub(crate) mod merge_fdata;
pub(crate) mod optimize;
pub(crate) mod order;
pub(crate) mod overlap;
pub(crate) mod perf2bolt;
pub(crate) mod profgen;
pub(crate) mod rebase;
pub(crate) mod report;
pub(crate) mod show;
pub(crate) mod types;
