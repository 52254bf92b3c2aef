//! The memory high-water mark over the ranks of the program's own MPI.

kp_core::export!(kp_high_water::HighWater<true>);
