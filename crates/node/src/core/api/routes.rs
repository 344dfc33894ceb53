//! The only way to add a route is with its access, so nothing is open by default.

use std::sync::Arc;

use axum::{
    Router,
    extract::Request,
    http::{Method, StatusCode, header},
    middleware::{Next, from_fn},
    response::Response,
};
use quarterdeck_protocol::Hash;
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{
        Content, OpenApi, PathItem, Ref, RefOr, ResponseBuilder,
        extensions::Extensions,
        path::{Operation, ParameterIn},
        security::SecurityRequirement,
    },
};
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter};

use super::{Access, Call, idempotency, tokens};
use crate::{
    base::{Error, Result},
    core::{
        feature::Part,
        identity::{self, State},
        ship::Ship,
    },
};

#[derive(Clone, Default)]
pub struct Routes(pub OpenApiRouter);

impl Part for Routes {}

/// Marks each request that comes by a listener which other machines may reach.
#[derive(Clone)]
pub struct FromAfar;

struct Guard {
    access: Access,
    query_members: Vec<String>,
}

fn operations(item: &mut PathItem) -> impl Iterator<Item = &mut Operation> {
    [&mut item.get, &mut item.post, &mut item.put, &mut item.delete].into_iter().flatten()
}

impl Routes {
    pub fn add(self, access: Access, (schemas, mut paths, handler): UtoipaMethodRouter) -> Self {
        let mut query_members = Vec::new();
        for operation in paths.paths.values_mut().flat_map(operations) {
            for parameter in operation.parameters.iter().flatten() {
                if let RefOr::T(parameter) = parameter
                    && parameter.parameter_in == ParameterIn::Query
                {
                    query_members.push(parameter.name.clone());
                }
            }
            let roles: Vec<_> = access.roles.iter().map(|role| role.name()).collect();
            operation.security = (!roles.is_empty()).then(|| vec![SecurityRequirement::new("token", [""; 0])]);
            operation.extensions = Some(Extensions::from_iter([("x-roles", roles)]));
        }
        let guard = Arc::new(Guard { access, query_members });
        let handler = handler.route_layer(from_fn(move |request, next| guard.clone().check_request(request, next)));
        Self(self.0.routes((schemas, paths, handler)))
    }

    pub fn merge(self, other: Self) -> Self {
        Self(self.0.merge(other.0))
    }
}

impl Guard {
    async fn check_request(self: Arc<Self>, mut request: Request, next: Next) -> Result<Response> {
        // Browsers name the page behind every cross-site call that could change or read anything.
        if request.headers().contains_key(header::ORIGIN) {
            return Err(Error::forbidden("Web pages cannot call this API."));
        }
        if self.access.roles.is_empty() {
            return Ok(next.run(request).await);
        }
        let unauthorized = |message| Error::new(StatusCode::UNAUTHORIZED, "unauthorized", message);
        let credentials =
            request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let token = credentials
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, token)| token.trim().to_owned());
        let token = token.ok_or_else(|| unauthorized("Send a token as `Authorization: Bearer TOKEN`."))?;
        let ship: Ship = request.extensions().get().cloned().ok_or_else(Error::stopped)?;
        let token_hash = Hash::of(&token);
        let (caller, state) = ship.glance(|_, db| Ok((tokens::holder(db, token_hash)?, identity::state(db)?))).await?;
        let caller = caller.ok_or_else(|| unauthorized("This token is unknown or has been revoked."))?;
        let is_from_afar = request.extensions().get::<FromAfar>().is_some();
        if is_from_afar && ship.glance(|_, db| tokens::is_in_folder(db, token_hash)).await? {
            return Err(unauthorized(
                "The token in captain.token works only at the ship's `api_url`, on its own machine. Use a crew code.",
            ));
        }
        if !self.access.roles.contains(&caller.role) {
            return Err(Error::forbidden(format!("The {} role may not do this.", caller.role.name())));
        }
        let is_served = match state {
            State::Active => true,
            State::Paused => self.access.while_paused,
            State::Halted => self.access.while_halted,
            State::Moved => false,
        };
        if request.method() != Method::GET && !is_served {
            state.require_active()?;
        }
        let mut members = url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
        if let Some((name, _)) = members.find(|(name, _)| !self.query_members.iter().any(|known| known == name)) {
            return Err(Error::invalid(format!("Unknown query member `{name}`.")));
        }
        let call = Call { ship, caller, token_hash, once: None };
        if request.method() == Method::POST && request.headers().contains_key(idempotency::HEADER) {
            return idempotency::run_once(call, &token, request, next).await;
        }
        request.extensions_mut().insert(call);
        Ok(next.run(request).await)
    }
}

/// Makes even a wrong path or method answer in the API's error form.
pub fn with_fallbacks(router: Router) -> Router {
    let wrong_method =
        || async { Error::new(StatusCode::METHOD_NOT_ALLOWED, "wrong_method", "This path does not take that method.") };
    router
        .fallback(|| async { Error::not_found("There is no such route. See /v1/openapi.json.") })
        .method_not_allowed_fallback(wrong_method)
}

/// Describes the error reply once for every operation.
pub fn with_error_replies(mut api: OpenApi) -> OpenApi {
    api.components.get_or_insert_default().schemas.insert(Error::name().into(), Error::schema());
    let content = Content::new(Some(Ref::from_schema_name(Error::name())));
    let reply = ResponseBuilder::new().description("An error").content("application/json", content).build();
    for operation in api.paths.paths.values_mut().flat_map(operations) {
        operation.responses.responses.insert("default".into(), reply.clone().into());
    }
    api
}
