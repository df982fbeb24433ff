//! A toolkit for profile-guided optimisation.
