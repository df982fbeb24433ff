//! HotSpot's method data.
