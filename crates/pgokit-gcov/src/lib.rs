//! GCC's `.gcda` profiles.
