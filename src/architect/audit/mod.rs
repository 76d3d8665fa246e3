//! The logic audit: tests, recordings, mocks and history, each held against a spec.

mod breaking;
mod coverage;
mod dependency;
mod document;
mod recorded;
mod shapes;

use self::dependency::Provider;
pub use self::document::document;
use crate::artifact::Verdict;

use self::recorded::Observed;
use crate::artifact::openapi::OpenApiAudit;
use crate::diagnostic::Result;
use crate::hurl::TestFile;
use crate::openapi::{Router, Spec, is_url};
use crate::policy::Policy;
use crate::project::Project;

/// With what could not be looked at.
pub fn audit(
    project: &Project,
    policy: &Policy,
    spec: &Spec,
    changed_from: Option<&str>,
) -> Result<(OpenApiAudit, Vec<String>)> {
    let (router, tests) = (Router::new(spec), TestFile::load_all(project)?);
    let mut audit = coverage::audit(spec, &router, &tests);
    let broken = tests.iter().filter_map(|test| test.check_syntax().err());
    let mut warnings: Vec<_> = broken.map(|error| format!("{error}; it covers nothing")).collect();

    if let Some(reference) = changed_from {
        let base = spec.at_revision(project, reference)?;
        audit.openapi_diff = Some(breaking::diff(base.as_ref(), spec, reference, &tests).into());
    }

    let local = |path: &String| (!is_url(path)).then(|| Spec::load(project, path)).transpose();
    let specs = policy.dependencies.iter().map(|it| local(&it.spec)).collect::<Result<Vec<_>>>()?;
    let mut providers: Vec<_> = policy
        .dependencies
        .iter()
        .zip(&specs)
        .map(|(it, spec)| Provider::new(&it.name, spec.as_ref()))
        .collect();
    let mut observed = Observed::new(spec, &router);
    let has_traffic = recorded::visit(project, |exchange, is_target| match is_target {
        true => observed.add(&exchange.call),
        false => providers.iter_mut().for_each(|provider| provider.check_call(exchange)),
    })?;
    audit.traffic_routes = has_traffic.then(|| observed.finish().into());
    audit.dependencies =
        providers.into_iter().map(|it| it.finish(project)).collect::<Result<_>>()?;
    warnings.extend(
        specs
            .iter()
            .flatten()
            .flat_map(|spec| spec.warnings.iter().map(|it| format!("{}: {it}", spec.path))),
    );

    let nested = (audit.traffic_routes.iter().map(|it| it.payload.status))
        .chain(audit.openapi_diff.iter().map(|it| it.payload.status))
        .chain(audit.dependencies.iter().map(|it| it.status));
    audit.status = Verdict::failing_if(nested.chain([audit.status]).any(|it| it == Verdict::Fail));
    Ok((audit, warnings))
}
