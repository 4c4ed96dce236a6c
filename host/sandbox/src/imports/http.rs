//! The `http` interface.

use std::time::Duration;

use tenon_model::http::{self, Auth, SendError, Trust};
use wasmtime::{Result, component::Resource};

use super::{State, wit};

type Request = Resource<http::Request>;

impl From<SendError> for wit::http::SendError {
    fn from(error: SendError) -> Self {
        match error {
            SendError::Denied(why) => Self::Denied(why),
            SendError::Withheld => Self::Withheld,
            SendError::CredentialMissing(why) => Self::CredentialMissing(why),
            SendError::Timeout => Self::Timeout,
            SendError::Transport(why) => Self::Transport(why),
            SendError::Other(why) => Self::Other(why),
        }
    }
}

impl From<http::Response> for wit::http::Response {
    fn from(http::Response { status, headers, body }: http::Response) -> Self {
        Self { status, headers, body }
    }
}

impl wit::http::Host for State {}

impl wit::http::HostRequest for State {
    fn new(&mut self, method: String, url: String) -> Result<Request> {
        self.pass.accept(method.len() + url.len())?;
        Ok(self.table.push(http::Request::new(method, url))?)
    }

    fn header(&mut self, request: Request, name: String, value: String) -> Result<()> {
        self.grow(&request, name.len() + value.len()).map(|request| request.headers.push((name, value)))
    }

    fn body(&mut self, request: Request, bytes: Vec<u8>) -> Result<()> {
        self.grow(&request, bytes.len()).map(|request| request.body = bytes)
    }

    fn timeout(&mut self, request: Request, milliseconds: u32) -> Result<()> {
        self.grow(&request, 0)?.timeout = Some(Duration::from_millis(milliseconds.into()));
        Ok(())
    }

    fn client_certificate(&mut self, request: Request, secret: String) -> Result<()> {
        let request = self.grow(&request, secret.len())?;
        (request.client_certificate, request.certificate_keys) = (Some(secret), None);
        Ok(())
    }

    fn bearer_token(&mut self, request: Request, secret: String) -> Result<()> {
        self.grow(&request, secret.len()).map(|request| request.auth = Some(Auth::Bearer(secret)))
    }

    fn basic_auth(&mut self, request: Request, secret: String) -> Result<()> {
        self.grow(&request, secret.len()).map(|request| request.auth = Some(Auth::Basic(secret)))
    }

    fn form_login(&mut self, request: Request, secret: String, url: String) -> Result<()> {
        let request = self.grow(&request, secret.len() + url.len())?;
        request.auth = Some(Auth::FormLogin { secret, url });
        Ok(())
    }

    fn client_certificate_keys(
        &mut self,
        request: Request,
        secret: String,
        certificate_key: String,
        private_key: String,
    ) -> Result<()> {
        let request = self.grow(&request, secret.len() + certificate_key.len() + private_key.len())?;
        (request.client_certificate, request.certificate_keys) =
            (Some(secret), Some([certificate_key, private_key]));
        Ok(())
    }

    fn basic_auth_keys(
        &mut self,
        request: Request,
        secret: String,
        username_key: String,
        password_key: String,
    ) -> Result<()> {
        let request = self.grow(&request, secret.len() + username_key.len() + password_key.len())?;
        request.auth = Some(Auth::BasicKeys { secret, username_key, password_key });
        Ok(())
    }

    fn authorization(&mut self, request: Request, scheme: String, secret: String, key: String) -> Result<()> {
        let request = self.grow(&request, scheme.len() + secret.len() + key.len())?;
        request.auth = Some(Auth::Header { scheme, secret, key });
        Ok(())
    }

    fn trust_pem(&mut self, request: Request, certificates: String) -> Result<()> {
        self.grow(&request, certificates.len()).map(|request| request.trust = Some(Trust::Pem(certificates)))
    }

    fn trust_secret(&mut self, request: Request, name: String, key: String) -> Result<()> {
        self.grow(&request, name.len() + key.len())
            .map(|request| request.trust = Some(Trust::Secret { name, key }))
    }

    fn trust_config_map(&mut self, request: Request, name: String, key: String) -> Result<()> {
        self.grow(&request, name.len() + key.len())
            .map(|request| request.trust = Some(Trust::ConfigMap { name, key }))
    }

    fn trust_system(&mut self, request: Request) -> Result<()> {
        self.grow(&request, 0).map(|request| request.trust = Some(Trust::System))
    }

    async fn send(&mut self, request: Request) -> Result<Result<wit::http::Response, wit::http::SendError>> {
        let request = self.table.get(&request)?.clone();
        Ok(self.pass.send(request).await?.map(Into::into).map_err(Into::into))
    }

    fn drop(&mut self, request: Request) -> Result<()> {
        self.table.delete(request)?;
        Ok(())
    }
}
