//! The five places where the patches differ. Everything else is the same code in every variant.

pub const VARIANTS: [&str; 8] = [
    "upstream",
    "proposed",
    "fixed",
    "spec-only-names",
    "live-status-names",
    "unclamped-resize",
    "comparison-only",
    "patch-only",
];

#[derive(Clone, Copy)]
pub struct Variant {
    pub names: NameSource,
    pub missing_parameter: MissingParameter,
    pub omitted_request: OmittedRequest,
    pub metadata_write: MetadataWrite,
    /// Whether a container gets a limit of zero for CPU or memory that it says nothing of.
    pub zero_limits: bool,
}

/// How an OpsRequest learns which pods to follow.
#[derive(Clone, Copy, PartialEq)]
pub enum NameSource {
    /// The default name builder, whatever `flatInstanceOrdinal` says.
    DefaultBuilder,
    /// The right builder, without the ordinals that are already assigned.
    SpecOnly,
    /// The right builder with today's ordinals, even for yesterday's spec (PR 10709 at first).
    LiveStatus,
    /// No builder: what the InstanceSet reports.
    Observed,
}

/// What a Reconfiguring request does while there is no ComponentParameter.
#[derive(Clone, Copy, PartialEq)]
pub enum MissingParameter {
    Park,
    /// Fails if no ParametersDefinition matches at this moment (PR 10548).
    FailFast,
    WaitUntilDeadline,
}

/// What a resize makes of a request that the template leaves out.
#[derive(Clone, Copy, PartialEq)]
pub enum OmittedRequest {
    /// Expects it to equal the limit, but never moves it.
    Compared,
    /// Neither compares nor moves it (PR 10394 at first).
    Ignored,
    /// Lowers it if it would exceed the limit (PR 10394).
    Clamped,
    /// Sets it to the limit, as in a new pod.
    FollowsLimit,
}

/// How a change to a pod's labels and annotations alone is sent.
#[derive(Clone, Copy, PartialEq)]
pub enum MetadataWrite {
    Update,
    /// A merge patch with no resourceVersion (PR 10401).
    Patch,
}

impl Variant {
    const UPSTREAM: Variant = Variant {
        names: NameSource::DefaultBuilder,
        missing_parameter: MissingParameter::Park,
        omitted_request: OmittedRequest::Compared,
        metadata_write: MetadataWrite::Update,
        zero_limits: true,
    };

    /// Panics unless `name` is one of [`VARIANTS`].
    pub fn named(name: &str) -> Variant {
        let base = Variant::UPSTREAM;
        match name {
            "upstream" => base,
            "proposed" => Variant {
                names: NameSource::Observed,
                missing_parameter: MissingParameter::FailFast,
                omitted_request: OmittedRequest::Clamped,
                metadata_write: MetadataWrite::Patch,
                ..base
            },
            "fixed" => Variant {
                missing_parameter: MissingParameter::WaitUntilDeadline,
                omitted_request: OmittedRequest::FollowsLimit,
                zero_limits: false,
                ..Variant::named("proposed")
            },
            "spec-only-names" => Variant { names: NameSource::SpecOnly, ..base },
            "live-status-names" => Variant { names: NameSource::LiveStatus, ..base },
            "unclamped-resize" => Variant { omitted_request: OmittedRequest::Ignored, ..base },
            "comparison-only" => Variant { omitted_request: OmittedRequest::Clamped, ..base },
            "patch-only" => Variant { metadata_write: MetadataWrite::Patch, ..base },
            _ => panic!("kubeblocks has no variant `{name}` (known: {})", VARIANTS.join(", ")),
        }
    }
}
