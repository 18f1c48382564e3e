; One counter goes up by two while another goes up by one. Can the first be 7?
(set-logic HORN)
(declare-fun Loop (Int Int) Bool)
(assert (Loop 0 0))
(assert (forall ((x Int) (y Int)) (=> (Loop x y) (Loop (+ x 2) (+ y 1)))))
(assert (forall ((x Int) (y Int)) (=> (and (Loop x y) (= x 7)) false)))
(check-sat)
