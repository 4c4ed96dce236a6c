package tenon;

import java.util.Collection;
import java.util.List;
import org.apache.nifi.properties.ProtectedPropertyContext;
import org.apache.nifi.properties.SensitivePropertyProvider;
import org.apache.nifi.properties.SensitivePropertyProviderFactory;
import org.apache.nifi.properties.scheme.ProtectionScheme;
import org.apache.nifi.properties.scheme.ProtectionSchemeResolver;

/**
 * A secure NiFi 1 does not start without a way to decrypt its configuration, even if none of that is encrypted.
 * Its own needs the SDKs of three clouds.
 */
public final class Unencrypted implements ProtectionSchemeResolver, SensitivePropertyProviderFactory {
    @Override
    public Collection<SensitivePropertyProvider> getSupportedProviders() {
        return List.of();
    }

    @Override
    public ProtectionScheme getProtectionScheme(String scheme) {
        throw new UnsupportedOperationException("no property may be encrypted");
    }

    @Override
    public SensitivePropertyProvider getProvider(ProtectionScheme scheme) {
        throw new UnsupportedOperationException("no property may be encrypted");
    }

    @Override
    public ProtectedPropertyContext getPropertyContext(String group, String name) {
        throw new UnsupportedOperationException("no property may be encrypted");
    }
}
