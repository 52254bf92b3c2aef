//! The memory high-water mark of the process.

kp_core::export!(kp_high_water::HighWater<false>);
