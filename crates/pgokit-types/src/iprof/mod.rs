//! Native Image profiles.
