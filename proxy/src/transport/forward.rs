//! One request: where it goes, whether it is recorded, and the response on its way back.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper::header::{CONTENT_LENGTH, EXPECT};
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode, Version};
use hyper_util::rt::TokioIo;
use tokio::sync::Notify;

use super::body::{BoxError, Relayed, Source};
use super::connection::{Client, Handover};
use super::dial::Destination;
use super::http1_shim::OpenExchange;
use super::reverse::Mapping;
use super::{RelayError, error, message};
use crate::Origin;
use crate::tap::Tap;

/// How long an upload that expects `100 Continue` is held for an origin that may never send one.
const CONTINUE_WAIT: Duration = Duration::from_millis(250);

type ClientResponse = Response<Either<Relayed, Full<Bytes>>>;

/// An error makes hyper end the client's connection or stream.
pub async fn answer(
    client: Arc<Client>,
    open: OpenExchange,
    request: Request<Incoming>,
) -> Result<ClientResponse, BoxError> {
    let outcome = if request.method() == Method::CONNECT {
        Box::pin(connect(&client, request)).await.map(|()| Response::new(Relayed::default()))
    } else {
        relay(&client, request).await
    };
    std::future::poll_fn(|_| client.control.poll_sent()).await;
    match outcome {
        Ok(mut response) => {
            response.body_mut().open = Some(open);
            Ok(response.map(Either::Left))
        }
        Err(RelayError::HungUp(error)) => Err(error::reset_for(error)),
        Err(error) => Ok(error.response().map(Either::Right)),
    }
}

async fn connect(client: &Client, request: Request<Incoming>) -> Result<(), RelayError> {
    let proxy = &client.proxy;
    let origin = request
        .uri()
        .authority()
        .filter(|_| client.tunnel.is_none() && !client.http2)
        .and_then(|authority| Origin::at(true, authority))
        .ok_or(RelayError::BadDestination)?;
    // Whether the tunnel will carry TLS shows only once it is open.
    let plain = Origin { secure: false, ..origin.clone() };
    let handover = if proxy.is_reverse_address(&origin) {
        Handover::Reverse
    } else if proxy.scope.touches(&origin) || proxy.scope.touches(&plain) {
        Handover::Inspect(origin)
    } else {
        proxy.pass_unrecorded()?;
        Handover::Splice(proxy.dialer.tunnel(&origin).await?)
    };
    client.hand_over(hyper::upgrade::on(request), handover);
    Ok(())
}

async fn relay(
    client: &Client,
    mut request: Request<Incoming>,
) -> Result<Response<Relayed>, RelayError> {
    let proxy = &*client.proxy;
    if let Some(escaped_target) = client.control.take_escaped_target() {
        request.extensions_mut().insert(escaped_target);
    }
    let (to, mapping) = route(client, &mut request)?;
    let mut request = request.map(Source::Left);
    if let Some(mapping) = &mapping {
        request = mapping.translate_request_body(request).await;
    }
    let mut tap = None;
    if proxy.scope.contains(&to.origin, request.uri().path()) {
        message::decline_h2c_upgrade(request.headers_mut());
        proxy.recorder.wait_for_room().await;
        let path = message::path_and_query(request.uri());
        let url = to.origin.url(path.as_str().trim_start_matches('*'));
        tap = Some(proxy.recorder.open(url, &request));
    } else {
        proxy.pass_unrecorded()?;
    }

    let client_version = request.version();
    let upgrade = request.extensions_mut().remove::<OnUpgrade>();
    let mut request =
        request.map(|body| Relayed::new(body, tap.as_ref().and_then(Tap::request_body)));
    if !request.body().is_empty() {
        // An upload may outlast its response.
        request.body_mut().open = Some(client.control.begin_exchange());
        request.body_mut().finishes_copy = true;
    }
    if client_version == Version::HTTP_11 {
        pass_on_interim_responses(client, &mut request);
    }
    let mut response =
        client.pool.send(&proxy.dialer, &to, request).await.inspect_err(|error| {
            if tap.is_some() && !matches!(error, RelayError::HungUp(_)) {
                proxy.observer.origin_failed(&to.origin, error);
            }
        })?;

    if tap.is_some() {
        proxy.recorder.wait_for_room().await;
    }
    let copy = tap.as_mut().and_then(|tap| tap.record_response(&response));
    if let Some(upgrade) = upgrade.filter(|_| response.status() == StatusCode::SWITCHING_PROTOCOLS)
    {
        let origin_stream = TokioIo::new(hyper::upgrade::on(&mut response).await?);
        client.hand_over(upgrade, Handover::Splice(Box::new(origin_stream)));
    }
    let mut response = response.map(|body| Relayed::new(Source::Left(body), copy));
    if !response.body().is_empty() {
        response.body_mut().exchange = tap;
    }
    if let Some(mapping) = mapping {
        response = mapping.translate_response(response).await;
    }
    fit_to_client(client, client_version, &mut response);
    Ok(response)
}

/// Chooses the destination: the tunnel's host, the host in an absolute URL, or else the target. It
/// also changes the request's head into what that origin should receive.
fn route<'a>(
    client: &'a Client,
    request: &mut Request<Incoming>,
) -> Result<(Cow<'a, Destination>, Option<Mapping<'a>>), RelayError> {
    let scope = &client.proxy.scope;
    let direct = |origin| {
        Cow::Owned(Destination { in_scope: scope.touches(&origin), origin, server_name: None })
    };
    if let Some(to) = &client.tunnel {
        return Ok((Cow::Borrowed(to), None));
    }
    // Every HTTP/2 request has an absolute URL, so only over HTTP/1 does one mean forward mode.
    if let Some(authority) = request.uri().authority().filter(|_| !client.http2) {
        let origin = match request.uri().scheme_str() {
            Some("http" | "ws") => Origin::at(false, authority),
            Some("https" | "wss") => Origin::at(true, authority),
            _ => None,
        };
        let origin = origin.ok_or(RelayError::BadDestination)?;
        message::remove_proxy_headers(request.headers_mut());
        if !client.proxy.is_reverse_address(&origin) {
            return Ok((direct(origin), None));
        }
        *request.uri_mut() = message::path_and_query(request.uri()).into();
    }
    let target = scope.target().ok_or(RelayError::NoTarget)?;
    let mapping = Mapping::new(request, client.secure, target);
    if mapping.is_foreign() && !client.proxy.exposed {
        return Err(RelayError::ForeignHost);
    }
    mapping.translate_request_head(request)?;
    Ok((direct(target.clone()), Some(mapping)))
}

/// hyper tells a client to continue as soon as its body is read. So the body is left unread until
/// the origin asks for it, and a client that is refused at once never starts to upload.
fn pass_on_interim_responses(client: &Client, request: &mut Request<Relayed>) {
    let expects = request.headers().contains_key(EXPECT) && !request.body().is_empty();
    let origin_is_ready = expects.then(|| Arc::new(Notify::new()));
    if let Some(origin_is_ready) = origin_is_ready.clone() {
        request.body_mut().continue_wait = Some(Box::pin(async move {
            let _ = tokio::time::timeout(CONTINUE_WAIT, origin_is_ready.notified()).await;
        }));
    }
    let control = client.control.clone();
    hyper::ext::on_informational(request, move |interim| match &origin_is_ready {
        Some(origin_is_ready) if interim.status() == StatusCode::CONTINUE => {
            origin_is_ready.notify_one()
        }
        _ => control.send_interim(interim.status(), interim.headers()),
    });
}

fn fit_to_client(client: &Client, client_version: Version, response: &mut Response<Relayed>) {
    if client.http2 {
        return message::remove_connection_headers(response.headers_mut());
    }
    if response.version() == Version::HTTP_2 {
        *response.version_mut() = Version::HTTP_11;
    }
    if response.body().is_empty() {
        response.body_mut().declares_length = response.headers().contains_key(CONTENT_LENGTH);
    } else if message::is_chunked(client_version.min(response.version()), response.headers()) {
        response.body_mut().chunked_on = Some(client.control.clone());
    }
}
