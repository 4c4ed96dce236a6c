package tenon;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.processor.AbstractProcessor;
import org.apache.nifi.processor.ProcessContext;
import org.apache.nifi.processor.ProcessSession;
import org.apache.nifi.processor.Relationship;

/** Both ends of the tests' flow. {@code nifi/flow.rs} describes the files that steer it. */
public final class Numbers extends AbstractProcessor {
    private static final Relationship MADE = new Relationship.Builder().name("made").build();
    private static final Path LEDGER = Path.of(System.getProperty("tenon.ledger"));
    private static final String NODE = System.getProperty("tenon.node");

    @Override
    public Set<Relationship> getRelationships() {
        return Set.of(MADE);
    }

    @Override
    public void onTrigger(ProcessContext context, ProcessSession session) {
        try {
            if (!(context.hasIncomingConnection() ? readBack(session) : fillOrder(session))) {
                context.yield();
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** A kilobyte that only this number gives. */
    private static String content(long number) {
        return String.format("%015d\n", number).repeat(64);
    }

    private static boolean fillOrder(ProcessSession session) throws IOException {
        Path order;
        try (Stream<Path> orders = Files.list(LEDGER.resolve("orders-" + NODE))) {
            order = orders.findAny().orElse(null);
        }
        if (order == null) {
            return false;
        }
        // Taken first, so that it is filled at most once, and confirmed only when NiFi has the data.
        Path taken = Files.move(order, LEDGER.resolve("taken").resolve(order.getFileName()));
        String[] range = order.getFileName().toString().split("-");
        for (long number = Long.parseLong(range[0]); number < Long.parseLong(range[1]); number++) {
            byte[] bytes = content(number).getBytes(US_ASCII);
            FlowFile file = session.putAttribute(session.create(), "number", Long.toString(number));
            session.transfer(session.write(file, out -> out.write(bytes)), MADE);
        }
        session.commit();
        Files.move(taken, LEDGER.resolve("filled").resolve(order.getFileName()));
        return true;
    }

    private static boolean readBack(ProcessSession session) throws IOException {
        if (!Files.exists(LEDGER.resolve("reading"))) {
            return false;
        }
        List<String> lines = new ArrayList<>();
        for (FlowFile file : session.get(2000)) {
            long number = Long.parseLong(file.getAttribute("number"));
            session.read(file, in -> {
                boolean isIntact = new String(in.readAllBytes(), US_ASCII).equals(content(number));
                lines.add(isIntact ? Long.toString(number) : "damaged " + number);
            });
            session.remove(file);
        }
        Files.write(LEDGER.resolve("read").resolve(NODE), lines, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        return !lines.isEmpty();
    }
}
