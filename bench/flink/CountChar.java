import org.apache.flink.table.functions.ScalarFunction;

/** The function of q14: how often a character occurs in a string. */
public final class CountChar extends ScalarFunction {
    public int eval(String text, String character) {
        int count = 0;
        for (int at = text.indexOf(character); at >= 0; at = text.indexOf(character, at + 1)) {
            count++;
        }
        return count;
    }
}
