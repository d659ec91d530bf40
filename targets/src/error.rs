//! Why a target's option was refused.

use core::fmt;

/// An option that a target cannot honour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum OptionError {
    /// The target has no feature of that name.
    UnknownFeature,
    /// The feature cannot be switched that way on this target.
    FixedFeature,
    /// The target has no general register of that number.
    NoSuchRegister,
    /// The register has a fixed job in generated code, so it cannot be reserved.
    RegisterInUse,
}

impl fmt::Display for OptionError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::UnknownFeature => "the target has no such feature",
            Self::FixedFeature => "the target cannot switch that feature",
            Self::NoSuchRegister => "the target has no such register",
            Self::RegisterInUse => "generated code needs that register",
        })
    }
}

impl core::error::Error for OptionError {}
