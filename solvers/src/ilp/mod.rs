//! Linear and integer programs.
