//! OpenTelemetry's spans: OTLP as JSON, one request or a line for each, or as Python's console exporter prints them.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::{Frame, names_in};

/// Spans that are their own ancestors must not hold us for ever.
const MAX_SPANS_BETWEEN: usize = 1000;

struct Span<'j> {
    trace: &'j str,
    id: &'j str,
    parent: &'j str,
    frame: Option<Frame>,
}

/// For each span that names code, the nearest such span above it and then itself.
pub fn chains(values: &[Value]) -> Result<BTreeSet<Vec<Frame>>, String> {
    let mut spans = Vec::new();
    values.iter().for_each(|value| collect(value, &mut spans));
    if spans.is_empty() {
        return Err("it is in no format that callweave takes".to_owned());
    }
    if spans.iter().all(|span| span.frame.is_none()) {
        return Err(format!("none of its {} spans has a `code.function.name` attribute", spans.len()));
    }
    let by_id: FxHashMap<(&str, &str), &Span> = spans.iter().map(|span| ((span.trace, span.id), span)).collect();
    let chain = |span: &Span| {
        let parent_of = |span: &Span| by_id.get(&(span.trace, span.parent)).copied();
        let mut above = std::iter::successors(parent_of(span), |span| parent_of(span)).take(MAX_SPANS_BETWEEN);
        let own = span.frame.clone()?;
        Some(above.find_map(|span| span.frame.clone()).into_iter().chain([own]).collect())
    };
    Ok(spans.iter().filter_map(chain).collect())
}

/// The JSON parser has bounded the depth.
fn collect<'j>(value: &'j Value, spans: &mut Vec<Span<'j>>) {
    let text =
        |pointers: &[&str]| pointers.iter().find_map(|pointer| value.pointer(pointer)?.as_str()).unwrap_or_default();
    let id = text(&["/spanId", "/span_id", "/context/span_id"]);
    match value {
        _ if !id.is_empty() => spans.push(Span {
            trace: text(&["/traceId", "/trace_id", "/context/trace_id"]),
            id,
            parent: text(&["/parentSpanId", "/parent_span_id", "/parent_id"]),
            frame: frame(&value["attributes"]),
        }),
        Value::Array(items) => items.iter().for_each(|item| collect(item, spans)),
        Value::Object(fields) => fields.values().for_each(|field| collect(field, spans)),
        _ => {}
    }
}

/// Each attribute has a present name and one from before version 1.30 of the conventions.
fn frame(attributes: &Value) -> Option<Frame> {
    let named = |name: &str| match attributes {
        Value::Array(pairs) => pairs.iter().find(|pair| pair["key"] == name)?["value"].as_object()?.values().next(),
        _ => attributes.get(name),
    };
    let text = |names: &[&str]| {
        let value = names.iter().find_map(|name| named(name));
        value.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)).unwrap_or_default()
    };
    let function = names_in(&text(&["code.function.name", "code.function"]));
    (!function.is_empty()).then(|| Frame {
        names: [names_in(&text(&["code.namespace"])), function].concat(),
        file: text(&["code.file.path", "code.filepath"]).replace('\\', "/"),
        line: text(&["code.line.number", "code.lineno"]).parse().ok(),
    })
}
