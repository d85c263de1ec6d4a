//! End-to-end tests of the real binary. They share one test binary so that linking happens once.
