program heat
  use kinds
  use model
  implicit none
  type(grid) :: g
  integer :: t, rate
  call set_up(g, 200)
  do t = 1, 120
    call step(g)
    rate = paths(10, 10 + t/1000)
    print *, norm(g%u(1:200, 1:200), 2, half), rate
  end do
end program heat
