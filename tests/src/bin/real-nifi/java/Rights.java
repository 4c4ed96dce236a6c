package tenon;

import org.apache.nifi.authorization.AuthorizationRequest;
import org.apache.nifi.authorization.AuthorizationResult;
import org.apache.nifi.authorization.Authorizer;
import org.apache.nifi.authorization.AuthorizerConfigurationContext;
import org.apache.nifi.authorization.AuthorizerInitializationContext;

/** Allows everything to whoever NiFi has authenticated. */
public final class Rights implements Authorizer {
    @Override
    public AuthorizationResult authorize(AuthorizationRequest request) {
        return request.isAnonymous() ? AuthorizationResult.denied() : AuthorizationResult.approved();
    }

    @Override
    public void initialize(AuthorizerInitializationContext context) {}

    @Override
    public void onConfigured(AuthorizerConfigurationContext context) {}

    @Override
    public void preDestruction() {}
}
