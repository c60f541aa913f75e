//! The sites that the browser has cookies for, and signing out of one.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use url::Url;

use super::error::{GateError, Result};
use super::pages::{pages, unless_closed};
use super::sessions::Sessions;
use crate::protocol::Site;

async fn cookies(sessions: &mut Sessions) -> Result<Vec<Value>> {
    let mut answer = sessions.call("Storage.getCookies", json!({})).await?;
    Ok(answer["cookies"].as_array_mut().map(std::mem::take).unwrap_or_default())
}

fn host_of(cookie: &Value) -> &str {
    cookie["domain"].as_str().unwrap_or_default().trim_start_matches('.')
}

fn is_within(host: &str, site: &str) -> bool {
    host.strip_suffix(site).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// A host counts as part of the shortest domain above it that has a cookie too.
fn site_of<'a>(host: &'a str, hosts: &BTreeSet<&str>) -> &'a str {
    let mut domains = host.rmatch_indices('.').map(|(dot, _)| &host[dot + 1..]);
    domains.find(|domain| hosts.contains(domain)).unwrap_or(host)
}

pub(super) async fn sites(sessions: &mut Sessions) -> Result<Vec<Site>> {
    let cookies = cookies(sessions).await?;
    let (hosts, mut counts) = (cookies.iter().map(host_of).collect(), BTreeMap::<_, usize>::new());
    for cookie in &cookies {
        *counts.entry(site_of(host_of(cookie), &hosts)).or_default() += 1;
    }
    Ok(counts.into_iter().map(|(name, cookies)| Site { site: name.to_owned(), cookies }).collect())
}

/// Closes the site's tabs, which could sign in again from what they remember, and removes its cookies and what it has stored.
pub(super) async fn sign_out(sessions: &mut Sessions, host: &str) -> Result<()> {
    let before = cookies(sessions).await?;
    let site = site_of(host, &before.iter().map(host_of).collect());
    let is_of_site = |url: &Url| url.host_str().is_some_and(|host| is_within(host, site));
    let starts = ["http://", "https://", "https://www."];
    let mut origins: BTreeSet<_> =
        starts.into_iter().flat_map(|start| [site, host].map(|name| format!("{start}{name}"))).collect();
    let is_at_site = |url: &str| Url::parse(url).is_ok_and(|url| is_of_site(&url));
    origins
        .extend(sessions.record.unloaded(None).into_iter().map(|tab| tab.url).filter(|url| is_at_site(url)));
    sessions.record.forget(is_at_site);

    let own = sessions.call("Target.createTarget", json!({"url": "about:blank"})).await?["targetId"].take();
    let mut has_other_tab = false;
    for page in pages(sessions).await?.iter().filter(|page| own != page.id) {
        if let Some(url) = Url::parse(&page.url).ok().filter(is_of_site) {
            origins.insert(url.origin().ascii_serialization());
            sessions.tracker.handle_unload(&page.id);
            unless_closed(sessions.call("Target.closeTarget", json!({"targetId": page.id})).await)?;
        } else {
            has_other_tab = true;
        }
    }

    let session = sessions.open_session(Some(own.as_str().ok_or(GateError::Gone)?)).await?;
    for cookie in cookies(sessions).await?.iter().filter(|cookie| is_within(host_of(cookie), site)) {
        let (host, port) = (host_of(cookie), cookie["sourcePort"].as_u64().unwrap_or(443));
        let scheme = if cookie["sourceScheme"] == "NonSecure" { "http" } else { "https" };
        origins.insert(format!("{scheme}://{host}:{port}"));
        let identity = ["name", "domain", "path", "partitionKey"]
            .into_iter()
            .filter_map(|field| Some((field, cookie.get(field)?.clone())));
        sessions.call_in(Some(&session), "Network.deleteCookies", identity.collect()).await?;
    }
    // Given what is no origin, such as `www.` before an IP address, Chromium clears the data of every site.
    for url in origins.iter().filter_map(|origin| Url::parse(origin).ok()) {
        let params = json!({"origin": url.origin().ascii_serialization(), "storageTypes": "all"});
        unless_closed(sessions.call_in(Some(&session), "Storage.clearDataForOrigin", params).await)?;
    }
    sessions.sync_stores();
    sessions.end_session(&session).await;
    if has_other_tab {
        unless_closed(sessions.call("Target.closeTarget", json!({"targetId": own})).await)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_belongs_to_a_domain_only_by_whole_labels() {
        let hosts = ["bank.test", "www.bank.test", "a.co.uk"].into();
        let sites =
            ["login.www.bank.test", "bank.test", "mybank.test", "b.co.uk"].map(|host| site_of(host, &hosts));
        assert_eq!(sites, ["bank.test", "bank.test", "mybank.test", "b.co.uk"]);
        assert!(is_within("www.bank.test", "bank.test") && !is_within("mybank.test", "bank.test"));
    }
}
