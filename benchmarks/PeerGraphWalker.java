// Counts the edges that GraphWalker's random(edge_coverage(100)) takes, for seeds 1 to SEEDS.
// Each model is its files joined by commas, and gets one line. A walk is cut off after MOST edges.
//
//   java -cp graphwalker-cli.jar PeerGraphWalker.java SEEDS MOST MODEL...

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.graphwalker.core.condition.EdgeCoverage;
import org.graphwalker.core.generator.RandomPath;
import org.graphwalker.core.generator.SingletonRandomGenerator;
import org.graphwalker.core.machine.Context;
import org.graphwalker.core.machine.SimpleMachine;
import org.graphwalker.core.model.Edge;
import org.graphwalker.io.common.Util;
import org.graphwalker.io.factory.json.JsonContextFactory;

public class PeerGraphWalker {
    public static void main(String[] args) throws Exception {
        ((ch.qos.logback.classic.Logger) org.slf4j.LoggerFactory.getLogger("ROOT"))
            .setLevel(ch.qos.logback.classic.Level.OFF);
        int seeds = Integer.parseInt(args[0]), most = Integer.parseInt(args[1]);
        for (int model = 2; model < args.length; model++) {
            List<Integer> lengths = new ArrayList<>();
            for (int seed = 1; seed <= seeds; seed++) {
                lengths.add(walk(args[model].split(","), seed, most));
            }
            System.out.println(lengths);
        }
    }

    static int walk(String[] files, int seed, int most) throws Exception {
        List<Context> contexts = new ArrayList<>();
        for (String file : files) {
            contexts.addAll(new JsonContextFactory().create(Path.of(file)));
        }
        Util.filterBlockedElements(contexts);
        for (Context context : contexts) {
            context.setPathGenerator(new RandomPath(new EdgeCoverage(100)));
        }
        SingletonRandomGenerator.setSeed(seed);
        SimpleMachine machine = new SimpleMachine(contexts);
        int edges = 0;
        while (edges < most && machine.hasNextStep()) {
            if (machine.getNextStep().getCurrentElement() instanceof Edge.RuntimeEdge) {
                edges++;
            }
        }
        return edges;
    }
}
