//! The webhooks that a Rust controller serves.

use std::fmt::Display;
use std::future::{Future, poll_fn};

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body_util::BodyExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Body, Context};
use crate::driver::Output;

impl Context {
    /// Serves the admission webhook at `path` from now on. `handler` takes and returns an
    /// `AdmissionReview`, as any type that serde can read and write.
    ///
    /// # Panics
    /// Outside the controller's runtime.
    pub fn webhook<Q, F>(&self, path: &str, handler: impl Fn(Q) -> F + Send + 'static)
    where
        Q: DeserializeOwned,
        F: Future<Output: Serialize> + Send + 'static,
    {
        self.listen(Some(path), move |request| {
            let answer = serde_json::from_slice(request.body()).map(&handler);
            async move {
                Ok::<_, serde_json::Error>(Response::new(
                    serde_json::to_vec(&answer?.await)?.into(),
                ))
            }
        });
    }

    /// Serves all other paths with a tower service, such as an axum `Router`, from now on.
    ///
    /// # Panics
    /// Outside the controller's runtime.
    pub fn webhooks<S, B>(&self, service: S)
    where
        S: tower_service::Service<Request<Body>, Response = Response<B>> + Clone + Send + 'static,
        S::Future: Send,
        S::Error: Display,
        B: http_body::Body<Data: Send, Error: Display> + Send,
    {
        self.listen(None, move |request| {
            let mut service = service.clone();
            async move {
                poll_fn(|context| service.poll_ready(context))
                    .await
                    .map_err(|it| it.to_string())?;
                let response =
                    service.call(request.map(Body::from)).await.map_err(|it| it.to_string())?;
                let (head, body) = response.into_parts();
                let body = body.collect().await.map_err(|it| it.to_string())?;
                Ok::<_, String>(Response::from_parts(head, body.to_bytes()))
            }
        });
    }

    /// Answers each request in a task of its own, as a server would.
    fn listen<F, E>(
        &self,
        path: Option<&str>,
        answer: impl Fn(Request<Bytes>) -> F + Send + 'static,
    ) where
        F: Future<Output = Result<Response<Bytes>, E>> + Send + 'static,
        E: Display,
    {
        let (service, mut requests) = (self.service.clone(), self.service.listen(path));
        tokio::spawn(async move {
            while let Some((id, request)) = requests.recv().await {
                let (service, response) = (service.clone(), answer(request));
                tokio::spawn(async move {
                    let failure =
                        |error: E| refusal(StatusCode::INTERNAL_SERVER_ERROR, error.to_string());
                    service.report(Output::Reviewed(
                        id,
                        Box::new(response.await.unwrap_or_else(failure)),
                    ));
                });
            }
        });
    }
}

pub fn refusal(status: StatusCode, text: String) -> Response<Bytes> {
    let mut response = Response::new(text.into());
    *response.status_mut() = status;
    response
}
