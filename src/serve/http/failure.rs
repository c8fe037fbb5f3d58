//! Errors as HTTP answers.

use axum::Json;
use axum::extract::rejection::BytesRejection;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::MAX_BODY_BYTES;
use crate::error::Error;

pub struct Failure {
    status: StatusCode,
    message: String,
    advice: String,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>, advice: impl Into<String>) -> Failure {
        Failure { status, message: message.into(), advice: advice.into() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        let status = match &error {
            Error::StillIndexing(_) => StatusCode::ACCEPTED,
            Error::Forbidden { .. } => StatusCode::FORBIDDEN,
            Error::UnknownProject { .. } | Error::UnknownTarget { .. } | Error::UnknownJob(_) => StatusCode::NOT_FOUND,
            Error::OutdatedDossier | Error::LowCoverage { .. } | Error::Job(_) => StatusCode::CONFLICT,
            _ if error.is_of_database() => StatusCode::SERVICE_UNAVAILABLE,
            _ if error.is_of_request() => StatusCode::BAD_REQUEST,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Failure::new(status, error.to_string(), error.advice())
    }
}

impl From<BytesRejection> for Failure {
    fn from(rejection: BytesRejection) -> Failure {
        match rejection.status() {
            status @ StatusCode::PAYLOAD_TOO_LARGE => {
                Failure::new(status, format!("The request is over {MAX_BODY_BYTES} bytes."), "Send less at once.")
            }
            status => Failure::new(status, rejection.body_text(), ""),
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let body = match self.status {
            StatusCode::ACCEPTED => json!({ "indexing": true, "message": format!("{} {}", self.message, self.advice) }),
            _ => json!({ "error": { "message": self.message, "advice": self.advice } }),
        };
        let mut response = (self.status, Json(body)).into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
