//! The web page, whose files are compiled in.

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;

use super::failure::Failure;

/// Each file under `web/`, by its path there.
const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/web_files.rs"));

pub async fn index() -> Result<impl IntoResponse, Failure> {
    asset(Path("index.html".to_owned())).await
}

pub async fn asset(Path(path): Path<String>) -> Result<impl IntoResponse, Failure> {
    let Some(&(_, bytes)) = FILES.iter().find(|(own, _)| *own == path) else {
        return Err(Failure::new(StatusCode::NOT_FOUND, "The page has no such file.", ""));
    };
    let media_type = match path.rsplit('.').next().unwrap_or_default() {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "js" | "mjs" => "text/javascript; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    Ok(([(header::CONTENT_TYPE, media_type)], bytes))
}
