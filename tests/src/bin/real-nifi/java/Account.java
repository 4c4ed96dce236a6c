package tenon;

import org.apache.nifi.authentication.AuthenticationResponse;
import org.apache.nifi.authentication.LoginCredentials;
import org.apache.nifi.authentication.LoginIdentityProvider;
import org.apache.nifi.authentication.LoginIdentityProviderConfigurationContext;
import org.apache.nifi.authentication.LoginIdentityProviderInitializationContext;
import org.apache.nifi.authentication.exception.InvalidLoginCredentialsException;

/** Knows one user and password. NiFi itself issues and checks the tokens. */
public final class Account implements LoginIdentityProvider {
    private String user;
    private String password;

    @Override
    public void onConfigured(LoginIdentityProviderConfigurationContext context) {
        user = context.getProperty("User");
        password = context.getProperty("Password");
    }

    @Override
    public AuthenticationResponse authenticate(LoginCredentials given) {
        if (!user.equals(given.getUsername()) || !password.equals(given.getPassword())) {
            throw new InvalidLoginCredentialsException("wrong user name or password");
        }
        return new AuthenticationResponse(user, user, 3_600_000, "tests");
    }

    @Override
    public void initialize(LoginIdentityProviderInitializationContext context) {}

    @Override
    public void preDestruction() {}
}
