package tenon;

import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;

/** Turns ca.crt, node.crt and node.key into the two stores that NiFi reads. The argument is their password. */
public final class Stores {
    public static void main(String[] args) throws Exception {
        char[] password = args[0].toCharArray();
        CertificateFactory x509 = CertificateFactory.getInstance("X.509");
        Certificate authority = x509.generateCertificate(new FileInputStream("ca.crt"));
        Certificate[] chain = {x509.generateCertificate(new FileInputStream("node.crt")), authority};
        PKCS8EncodedKeySpec key = new PKCS8EncodedKeySpec(Files.readAllBytes(Path.of("node.key")));

        KeyStore keys = KeyStore.getInstance("PKCS12");
        keys.load(null, null);
        keys.setKeyEntry("node", KeyFactory.getInstance("EC").generatePrivate(key), password, chain);
        keys.store(new FileOutputStream("keystore.p12"), password);

        KeyStore trusted = KeyStore.getInstance("PKCS12");
        trusted.load(null, null);
        trusted.setCertificateEntry("authority", authority);
        trusted.store(new FileOutputStream("truststore.p12"), password);
    }
}
