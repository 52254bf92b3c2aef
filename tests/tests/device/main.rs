//! Device times: on real Kokkos with SYCL, on the real CUPTI as far as it works with no GPU, and on
//! a stand-in for the rest of it.

mod capture;
mod cupti;
mod fall_back;
mod figures;
mod replay;
mod sycl;
