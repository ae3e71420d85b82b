//! Sorts the driver's errors by what the caller can do about them.

use std::fmt::Display;

use scylla::errors::{
    ConnectionError, ConnectionPoolError, ConnectionSetupRequestErrorKind, DbError, ExecutionError,
    MetadataError, NewSessionError, PrepareError, RequestAttemptError,
};

use super::ffi::{Failure, Reply};

pub struct Fault {
    failure: Failure,
    message: String,
    /// The connection broke under the statement, so another node may well take it.
    pub lost_coordinator: bool,
}

impl Fault {
    pub fn new(failure: Failure, cause: impl Display) -> Self {
        Self {
            failure,
            message: cause.to_string(),
            lost_coordinator: false,
        }
    }

    pub fn into_reply(self) -> Reply {
        Reply {
            failure: self.failure,
            message: self.message,
            ..Reply::with_cells(Vec::new())
        }
    }
}

impl From<ExecutionError> for Fault {
    fn from(error: ExecutionError) -> Self {
        match error {
            ExecutionError::LastAttemptError(error) => error.into(),
            ExecutionError::ConnectionPoolError(error) => error.into(),
            ExecutionError::PrepareError(error) => error.into(),
            ExecutionError::EmptyPlan => Self::new(Failure::Unavailable, "no node is up"),
            ExecutionError::BadQuery(error) => Self::new(Failure::Refused, error),
            error => Self::new(Failure::Unknown, error),
        }
    }
}

impl From<RequestAttemptError> for Fault {
    fn from(error: RequestAttemptError) -> Self {
        match error {
            RequestAttemptError::DbError(error, reason) => Self::new(failure_of(&error), reason),
            RequestAttemptError::UnableToAllocStreamId => Self::new(Failure::Unavailable, error),
            RequestAttemptError::BrokenConnectionError(_) => Self {
                lost_coordinator: true,
                ..Self::new(Failure::Unknown, error)
            },
            error => Self::new(Failure::Unknown, error),
        }
    }
}

impl From<PrepareError> for Fault {
    fn from(error: PrepareError) -> Self {
        let fault: Self = match error {
            PrepareError::AllAttemptsFailed { first_attempt } => first_attempt.into(),
            PrepareError::ConnectionPoolError(error) => error.into(),
            error => Self::new(Failure::Unavailable, error),
        };

        // A statement that was never prepared has not run.
        match fault.failure {
            Failure::Unknown => Self::new(Failure::Unavailable, fault.message),
            _ => fault,
        }
    }
}

impl From<NewSessionError> for Fault {
    fn from(error: NewSessionError) -> Self {
        match error {
            NewSessionError::MetadataError(MetadataError::ConnectionPoolError(pool)) => pool.into(),
            error => Self::new(Failure::Unavailable, error),
        }
    }
}

impl From<ConnectionPoolError> for Fault {
    fn from(error: ConnectionPoolError) -> Self {
        let ConnectionPoolError::Broken {
            last_connection_error: cause,
        } = error
        else {
            return Self::new(Failure::Unavailable, error);
        };

        if is_rejection(&cause) {
            Self::new(Failure::Refused, cause)
        } else {
            Self::new(Failure::Unavailable, cause)
        }
    }
}

/// Whether a node answered, and one side didn't accept the other's credentials.
fn is_rejection(error: &ConnectionError) -> bool {
    match error {
        ConnectionError::ConnectionSetupRequestError(setup) => matches!(
            setup.error,
            ConnectionSetupRequestErrorKind::MissingAuthentication
                | ConnectionSetupRequestErrorKind::DbError(DbError::AuthenticationError, _)
        ),
        ConnectionError::IoError(error) => error
            .get_ref()
            .and_then(|cause| cause.downcast_ref::<openssl::ssl::Error>())
            .is_some_and(|cause| cause.ssl_error().is_some()),
        _ => false,
    }
}

fn failure_of(error: &DbError) -> Failure {
    match error {
        DbError::Unavailable { .. } | DbError::IsBootstrapping => Failure::Unavailable,
        DbError::SyntaxError
        | DbError::Invalid
        | DbError::ConfigError
        | DbError::AuthenticationError
        | DbError::Unauthorized => Failure::Refused,
        _ => Failure::Unknown,
    }
}
